"""Rearrangements. In a compiled graph a view is a value like any other."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.torch._table.common import (
    Dims,
    as_array,
    axes_of,
    common_dtype,
    narrow,
    positions,
    with_length,
)
from winesap.torch._table.registry import implement, implement_all

# An open slice ends at the largest int64, which no formula of sizes can be compared with.
_ENDLESS = 2**52


def _diagonal_number(k: int) -> int:
    """Winesap counts diagonals in int32, and those beyond are all outside the matrix."""
    return max(-(2**31), min(k, 2**31 - 1))


implement_all(
    {
        "alias clone detach.default lift_fresh lift_fresh_copy": lambda x: x,
        "view.default _unsafe_view": _core.reshape,
        "_reshape_alias": lambda x, shape, steps: _core.reshape(x, shape),
        "permute": _core.permute_dims,
        "t": lambda x: x if x.ndim < 2 else x.mT,
        "unsqueeze": _core.expand_dims,
        "flip": lambda x, dims: _core.flip(x, axes_of(x, dims)) if dims else x,
        "repeat": lambda x, repeats: ws.tile(x, tuple(repeats)),
        "_to_copy prims::convert_element_type": lambda x, dtype: _core.astype(x, dtype or x.dtype),
        "copy.default": lambda x, source: _core.broadcast_to(as_array(source, x.dtype), x.shape),
        "tril": lambda x, k: ws.tril(x, k=_diagonal_number(k)),
        "triu": lambda x, k: ws.triu(x, k=_diagonal_number(k)),
    }
)


@implement("transpose")
def transpose(x: Array, first: int, second: int) -> Array:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return _core.permute_dims(x, order)


@implement("expand")
def expand(x: Array, shape: Sequence[int]) -> Array:
    return _core.broadcast_to(
        x, [x.shape[axis - len(shape)] if n == -1 else n for axis, n in enumerate(shape)]
    )


@implement("prims::broadcast_in_dim")
def broadcast_in_dim(x: Array, shape: Sequence[int], axes: Sequence[int]) -> Array:
    lengths = dict(zip(axes, x.shape, strict=True))
    return expand(_core.reshape(x, [lengths.get(axis, 1) for axis in range(len(shape))]), shape)


@implement("squeeze")
def squeeze(x: Array, dim: Dims = None) -> Array:
    axes = axes_of(x, dim) if dim is None or isinstance(dim, int) or dim else []
    return _core.reshape(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in axes])


@implement("slice")
def slice_axis(x: Array, dim: int, start: int | None, end: int | None, step: int) -> Array:
    return _core.slice(x, dim, start or 0, x.shape[dim] if end is None else end, step)


def _from_front(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for a length of {length}")
    return index + length if index < 0 else index


@implement("select")
def select(x: Array, dim: int, index: int) -> Array:
    return _core.squeeze(narrow(x, dim, _from_front(index, x.shape[dim]), 1), dim)


@implement("split_with_sizes unsafe_split_with_sizes")
def split_with_sizes(x: Array, lengths: Sequence[int], dim: int) -> list[Array]:
    starts = itertools.accumulate(lengths, initial=0)
    return [narrow(x, dim, start, n) for start, n in zip(starts, lengths, strict=False)]


@implement("split.Tensor unsafe_split")
def split(x: Array, length: int, dim: int) -> list[Array]:
    count = -(-x.shape[dim] // (length or 1))
    return [narrow(x, dim, piece * length, length) for piece in range(count)] or [x]


@implement("unbind")
def unbind(x: Array, dim: int) -> list[Array]:
    return [select(x, dim, index) for index in range(x.shape[dim])]


def _alike(parts: Sequence[Array]) -> list[Array]:
    dtype = common_dtype(*parts)
    return [as_array(part, dtype) for part in parts]


@implement("cat")
def cat(parts: Sequence[Array], dim: int) -> Array:
    """An empty vector goes with any shape."""
    kept = [part for part in _alike(parts) if part.shape != (0,)]
    return _core.concat(kept, dim) if kept else parts[0]


implement("stack")(lambda parts, dim: _core.stack(_alike(parts), dim))


@implement("constant_pad_nd")
def constant_pad(x: Array, widths: Sequence[int], value: float) -> Array:
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + pairs_of(widths)
    x = _core.pad(x, [(max(before, 0), max(after, 0)) for before, after in pairs], value)
    return crop(x, pairs)


def pairs_of(widths: Sequence[int]) -> list[tuple[int, int]]:
    """PyTorch lists the padding from the last axis on."""
    return list(zip(widths[::2], widths[1::2], strict=True))[::-1]


def crop(x: Array, pairs: Sequence[tuple[int, int]]) -> Array:
    """Applies the negative widths of a padding."""
    for axis, (before, after) in enumerate(pairs):
        x = _core.slice(x, axis, max(-before, 0), x.shape[axis] + min(after, 0), 1)
    return x


def _slice_bounds(length: int, start: int | None, end: int | None, step: int) -> tuple[int, int]:
    """The first index of a slice, and how many it has."""

    def clamped(index: int) -> int:
        if index < 0:
            return 0 if index < -length else index + length
        return length if index >= _ENDLESS or index > length else index

    first, stop = clamped(start or 0), length if end is None else clamped(end)
    return first, max((stop - first + step - 1) // step, 0)


def _spread(values: Array, axis: int, first: int, step: int, length: int) -> Array:
    """Puts `values` at every `step`-th index of an axis from `first` on, with zeros elsewhere."""
    count = values.shape[axis]
    if step > 1 and count > 1:
        gapped = _pad_axis(_core.expand_dims(values, axis + 1), axis + 1, 0, step - 1)
        merged = _core.reshape(gapped, with_length(values.shape, axis, count * step))
        values = narrow(merged, axis, 0, (count - 1) * step + 1)
    return _pad_axis(values, axis, first, length - first - values.shape[axis])


def _pad_axis(x: Array, axis: int, before: int, after: int) -> Array:
    return _core.pad(x, [(before, after) if i == axis else (0, 0) for i in range(x.ndim)], 0)


@implement("slice_scatter")
def slice_scatter(
    x: Array, values: Operand, dim: int, start: int | None, end: int | None, step: int
) -> Array:
    length, axis = x.shape[dim], dim % x.ndim
    first, count = _slice_bounds(length, start, end, step)
    values = _core.broadcast_to(as_array(values, x.dtype), with_length(x.shape, axis, count))
    if _core.is_same(count, length):
        return values
    inside = _core.full(with_length([1] * x.ndim, axis, count), True, DType.bool)
    inside, values = (_spread(y, axis, first, step, length) for y in (inside, values))
    return _core.where(inside, values, x)


@implement("select_scatter")
def select_scatter(x: Array, values: Array, dim: int, index: int) -> Array:
    chosen = positions(x, dim) == _from_front(index, x.shape[dim])
    return _core.where(chosen, _core.expand_dims(as_array(values, x.dtype), dim), x)


@implement("slice_backward")
def slice_backward(
    gradient: Array, shape: Sequence[int], dim: int, start: int, end: int, step: int
) -> Array:
    return slice_scatter(_core.full(shape, 0, gradient.dtype), gradient, dim, start, end, step)


@implement("select_backward")
def select_backward(gradient: Array, shape: Sequence[int], dim: int, index: int) -> Array:
    return select_scatter(_core.full(shape, 0, gradient.dtype), gradient, dim, index)


@implement("unfold")
def unfold(x: Array, dim: int, size: int, step: int) -> Array:
    if x.ndim == 0:
        return _core.broadcast_to(x, [size])
    starts = _core.arange((x.shape[dim] - size) // step + 1, DType.int64) * step
    windows = _core.take(x, _core.expand_dims(starts, 1) + _core.arange(size, DType.int64), dim)
    return ws.moveaxis(windows, dim % x.ndim + 1, -1)


def _diagonal_slice(rows: int, columns: int, offset: int) -> tuple[int, int, int] | None:
    """Its start, end and step in the flat matrix, or None if it is empty."""
    row, column = max(-offset, 0), max(offset, 0)
    length = max(_core.smaller(rows - row, columns - column), 0)
    start, step = row * columns + column, columns + 1
    return None if length == 0 else (start, start + (length - 1) * step + 1, step)


@implement("diagonal")
def diagonal(x: Array, offset: int, first: int, second: int) -> Array:
    x = ws.moveaxis(x, (first, second), (-2, -1))
    *outer, rows, columns = x.shape
    bounds = _diagonal_slice(rows, columns, offset)
    if bounds is None:
        return _core.full([*outer, 0], 0, x.dtype)
    return _core.slice(_core.reshape(x, [*outer, rows * columns]), -1, *bounds)


@implement("diagonal_scatter")
def diagonal_scatter(x: Array, values: Array, offset: int, first: int, second: int) -> Array:
    """PyTorch's decomposition writes in place, which a compiled graph must not."""
    moved = ws.moveaxis(x, (first, second), (-2, -1))
    *outer, rows, columns = moved.shape
    bounds = _diagonal_slice(rows, columns, offset)
    if bounds is None:
        return x
    flat = slice_scatter(_core.reshape(moved, [*outer, rows * columns]), values, -1, *bounds)
    return ws.moveaxis(_core.reshape(flat, moved.shape), (-2, -1), (first, second))


@implement("roll")
def roll(x: Array, shifts: Sequence[int], dims: Sequence[int]) -> Array:
    if x.size <= 1:
        return x
    return ws.roll(x, tuple(shifts), axis=tuple(dims)) if dims else ws.roll(x, shifts[0])
