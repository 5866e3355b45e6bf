"""Rearrangements. In a compiled graph a view is a value like any other."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.torch import _strides as strides
from winesap.torch._strides import Geometry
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
        "tril": lambda x, k: _core.where(positions(x, -1) - positions(x, -2) <= k, x, False),
        "triu": lambda x, k: _core.where(positions(x, -1) - positions(x, -2) >= k, x, False),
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


@implement("select")
def select(x: Array, dim: int, index: int) -> Array:
    return _core.squeeze(narrow(x, dim, range(x.shape[dim])[index], 1), dim)


@implement("split_with_sizes unsafe_split_with_sizes")
def split_with_sizes(x: Array, lengths: Sequence[int], dim: int) -> list[Array]:
    starts = itertools.accumulate(lengths, initial=0)
    return [narrow(x, dim, start, n) for start, n in zip(starts, lengths, strict=False)]


@implement("split.Tensor unsafe_split")
def split(x: Array, length: int, dim: int) -> list[Array]:
    return [narrow(x, dim, start, length) for start in range(0, x.shape[dim], length or 1)] or [x]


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


@implement("slice_scatter")
def slice_scatter(
    x: Array, values: Operand, dim: int, start: int | None, end: int | None, step: int
) -> Array:
    kept = range(x.shape[dim])[start:end:step]
    steps = strides.dense_strides(x.shape, range(x.ndim))
    view = Geometry(
        tuple(with_length(x.shape, dim, len(kept))),
        tuple(with_length(steps, dim, steps[dim] * step)),
        kept.start * steps[dim],
    )
    values = _core.broadcast_to(as_array(values, x.dtype), view.shape)
    return strides.write(x, Geometry(x.shape, steps), view, values)


@implement("select_scatter")
def select_scatter(x: Array, values: Array, dim: int, index: int) -> Array:
    chosen = positions(x, dim) == range(x.shape[dim])[index]
    return _core.where(chosen, _core.expand_dims(as_array(values, x.dtype), dim), x)


@implement("slice_backward")
def slice_backward(
    gradient: Array, shape: Sequence[int], dim: int, start: int, end: int, step: int
) -> Array:
    return slice_scatter(_core.full(shape, 0, gradient.dtype), gradient, dim, start, end, step)


@implement("select_backward")
def select_backward(gradient: Array, shape: Sequence[int], dim: int, index: int) -> Array:
    return select_scatter(_core.full(shape, 0, gradient.dtype), gradient, dim, index)


def _strided(x: Array, shape: Sequence[int], steps: Sequence[int], offset: int = 0) -> Array:
    layout = Geometry(x.shape, strides.dense_strides(x.shape, range(x.ndim)))
    return strides.read(x, layout, Geometry(tuple(shape), tuple(steps), offset))


@implement("unfold")
def unfold(x: Array, dim: int, size: int, step: int) -> Array:
    if x.ndim == 0:
        return _core.broadcast_to(x, [size])
    starts = _core.arange((x.shape[dim] - size) // step + 1, DType.int64) * step
    windows = _core.take(x, _core.expand_dims(starts, 1) + _core.arange(size, DType.int64), dim)
    return ws.moveaxis(windows, dim % x.ndim + 1, -1)


@implement("diagonal")
def diagonal(x: Array, offset: int, first: int, second: int) -> Array:
    x = ws.moveaxis(x, (first, second), (-2, -1))
    *steps, row_step, _ = strides.dense_strides(x.shape, range(x.ndim))
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(x.shape[-2] - row, x.shape[-1] - column), 0)
    return _strided(x, [*x.shape[:-2], length], [*steps, row_step + 1], row * row_step + column)


@implement("roll")
def roll(x: Array, shifts: Sequence[int], dims: Sequence[int]) -> Array:
    if x.size <= 1:
        return x
    return ws.roll(x, tuple(shifts), axis=tuple(dims)) if dims else ws.roll(x, shifts[0])
