"""Gathers and scatters."""

from __future__ import annotations

import math
from collections.abc import Sequence

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.torch import _strides as strides
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._table.common import (
    as_array,
    narrow,
    pull_back,
    scaled,
    with_axis,
    with_length,
)
from winesap.torch._table.registry import Unsupported, implement, implement_all
from winesap.torch._table.views import slice_scatter

Key = Sequence[Array | None]

_REDUCTION_NAMES = {"add": "sum", "multiply": "prod", "amax": "max", "amin": "min"}


def _flat(x: Array) -> Array:
    return _core.reshape(x, [x.size])


def _from_start(index: Array, length: int) -> Array:
    """For the ops that refuse a negative index, which the core would count from the end."""
    return _core.where(index < 0, length, index)


def _corner(x: Array, shape: Sequence[int]) -> Array:
    for axis, length in enumerate(shape):
        x = narrow(x, axis, 0, length)
    return x


def _with_corner(x: Array, corner: Array) -> Array:
    for axis in reversed(range(x.ndim)):
        if corner.shape[axis] != x.shape[axis]:
            around = _corner(x, corner.shape[:axis])
            corner = slice_scatter(around, corner, axis, 0, corner.shape[axis], 1)
    return corner


@implement("gather")
def gather(x: Array, dim: int, index: Array, sparse_grad: bool = False) -> Array:
    if index.size == 0:
        return _core.full(index.shape, 0, x.dtype)
    x, index = with_axis(x), with_axis(index)
    source = _corner(x, with_length(index.shape, dim, x.shape[dim]))
    return _core.take_along_axis(source, _from_start(index, x.shape[dim]), dim)


@implement("scatter scatter_reduce")
def scatter(
    x: Array,
    dim: int,
    index: Array,
    values: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Array:
    if index.size == 0:
        return x
    x, index, values = with_axis(x), with_axis(index), as_array(values, x.dtype)
    index = _from_start(index, x.shape[dim])
    values = _core.broadcast_to(_corner(values, index.shape[: values.ndim]), index.shape)
    part = _corner(x, with_length(index.shape, dim, x.shape[dim]))
    if reduce is None:
        return _with_corner(x, _core.scatter(part, index, values, dim))
    how = _core.ScatterReduction.__members__.get(_REDUCTION_NAMES.get(reduce, reduce))
    if how is None:
        raise Unsupported(f"the reduction {reduce!r}")
    return _with_corner(x, _core.scatter_reduce(part, index, values, dim, how, include_self))


@implement("index_reduce index_copy")
def scatter_slices(
    x: Array,
    dim: int,
    index: Array,
    values: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Array:
    x = with_axis(x)
    line = _core.reshape(index, with_length([1] * x.ndim, dim, index.size))
    stretched = _core.broadcast_to(line, with_length(x.shape, dim, index.size))
    return scatter(x, dim, stretched, values, reduce, include_self)


@implement("index_select")
def index_select(x: Array, dim: int, index: Array) -> Array:
    x = with_axis(x)
    return _core.take(x, _from_start(_flat(index), x.shape[dim]), dim)


@implement("index_fill")
def index_fill(x: Array, dim: int, index: Array, value: Operand) -> Array:
    return scatter_slices(
        x, dim, _core.where(index < 0, index + with_axis(x).shape[dim], index), value
    )


@implement("max_unpool2d max_unpool3d")
def max_unpool(x: Array, index: Array, size: Sequence[int], *window: object) -> Array:
    """PyTorch's decomposition would let an index out of range land in another channel."""
    outer, plane = x.shape[: -len(size)], x.shape[-len(size) :]
    x, index = (_core.reshape(part, [math.prod(outer), 1, *plane]) for part in (x, index))
    spread = _core.max_unpool(x, _from_start(index, math.prod(size)), size)
    return _core.reshape(spread, [*outer, *size])


@implement("put")
def put(x: Array, index: Array, values: Array, accumulate: bool) -> Array:
    store = _core.scatter_add if accumulate else _core.scatter
    return _core.reshape(store(_flat(x), _flat(index), _flat(values), 0), x.shape)


def is_mask(index: Array | None) -> bool:
    return index is not None and index.dtype in (DType.bool, DType.uint8)


def _as_key(indices: Key) -> tuple[object, ...]:
    if any(map(is_mask, indices)):
        raise Unsupported("a mask selects a number of elements that depends on the data")
    return tuple(slice(None) if index is None else index for index in indices)


@implement("index.Tensor _unsafe_index")
def index(x: Array, indices: Key) -> Array:
    return x[_as_key(indices)]


@implement("index_put _unsafe_index_put _index_put_impl")
def index_put(
    x: Array, indices: Key, values: Array, accumulate: bool, unsafe: bool = False
) -> Array:
    values = as_array(values, x.dtype)
    *skipped, mask = indices
    if mask is not None and is_mask(mask) and values.size == 1 and all(i is None for i in skipped):
        trailing = [1] * (x.ndim - len(skipped) - mask.ndim)
        value = _core.reshape(values, [])
        chosen = _core.reshape(mask, [*mask.shape, *trailing])
        return _core.where(chosen, x + value if accumulate else value, x)
    places = index(_core.reshape(_core.arange(x.size, DType.int64), x.shape), indices)
    values = _core.reshape(values, values.shape[max(values.ndim - places.ndim, 0) :])
    return put(x, places, _core.broadcast_to(values, places.shape), accumulate)


@implement("masked_scatter")
def masked_scatter(x: Array, mask: Array, values: Array) -> Array:
    x, mask = ws.broadcast_arrays(x, mask)
    if values.size == 0:
        return x
    counts = _core.cumulative_sum(_core.astype(_flat(mask), DType.int64), 0)
    taken = _core.take(_flat(values), _core.maximum(counts - 1, 0), 0)
    return _core.where(mask, _core.reshape(taken, x.shape), x)


@implement("embedding_dense_backward")
def embedding_backward(
    gradient: Array, symbols: Array, count: int, padding: int, by_frequency: bool
) -> Array:
    def look_up(weight: Array) -> Array:
        return _core.embedding(symbols, weight, None if padding < 0 else padding)

    blank = _core.full([count, gradient.shape[-1]], 0, gradient.dtype)
    (total,) = pull_back(look_up, [blank], gradient)
    if not by_frequency:
        return total
    (counts,) = pull_back(look_up, [blank], _core.full_like(gradient, 1))
    return total / _core.maximum(counts, 1)


implement_all(
    {
        "embedding": lambda weight, symbols, *options: _core.embedding(symbols, weight, None),
        "scatter_add": lambda x, dim, index, values: scatter(x, dim, index, values, "sum"),
        "take": lambda x, index: _core.take(_flat(x), index, 0),
        "index_add": lambda x, dim, index, values, alpha: scatter_slices(
            x, dim, index, scaled(values, alpha), "sum"
        ),
    }
)


def _unravel(places: Array, shape: Sequence[int]) -> Array:
    if not shape:
        return _core.full([places.size, 0], 0, DType.int64)
    steps = strides.dense_strides(shape, range(len(shape)))
    return _core.stack([places // step % n for step, n in zip(steps, shape, strict=True)], 1)


@implement("nonzero", waits=True)
def nonzero(x: Array) -> Array:
    return _unravel(_core.astype(_core.flatnonzero(_flat(x != 0)), DType.int64), x.shape)


@implement("masked_select", waits=True)
def masked_select(x: Array, mask: Array) -> Array:
    x, mask = ws.broadcast_arrays(x, mask)
    return _core.take(_flat(x), _core.flatnonzero(_flat(mask)), 0)


@implement("repeat_interleave.Tensor", waits=True)
def repeat_interleave(repeats: Array, output_size: int | None) -> Array:
    return ws.repeat(_core.arange(repeats.size, repeats.dtype), repeats)


@implement("bincount", waits=True)
def bincount(x: Array, weights: Array | None, least: int) -> Array:
    length = max(int(x.max()) + 1 if x.size else 0, least)
    weights = _core.full(x.shape, 1, DType.int64) if weights is None else weights
    return scatter(_core.full([length], 0, weights.dtype), 0, x, weights, "sum")


@implement("histc")
def histc(x: Array, bins: int, low: float, high: float) -> Array:
    """What lies outside the range goes to a spare bin. Integers are binned exactly."""
    if not -math.inf < low < high < math.inf:
        raise Unsupported("a range that follows from the data")
    if TO_TORCH[x.dtype].is_floating_point:
        values = _flat(x if x.dtype == DType.float64 else _core.astype(x, DType.float32))
        # The quotient is rounded first, as on the CPU. `//` would put an edge in the bin below.
        places = _core.astype((values - low) * bins / (high - low), DType.int64)
    else:
        values, low, high = _core.astype(_flat(x), DType.int64), int(low), int(high)
        places = (values - low) * bins // (high - low)
    is_inside = (values >= low) & (values <= high)
    places = _core.where(is_inside, _core.minimum(places, bins - 1), bins)
    return narrow(scatter(_core.full([bins + 1], 0, DType.int64), 0, places, 1, "sum"), 0, 0, bins)


@implement("nonzero_static")
def nonzero_static(x: Array, size: int, fill_value: int) -> Array:
    """Each nonzero element goes to the row of its rank, and all others to a spare row."""
    flat = _flat(x != 0)
    ranks = _core.cumulative_sum(_core.astype(flat, DType.int64), 0) - 1
    rows = _core.where(flat & (ranks < size), ranks, size)
    blank = _core.full([size + 1], -1, DType.int64)
    places = narrow(_core.scatter(blank, rows, _core.arange(x.size, DType.int64), 0), 0, 0, size)
    return _core.where(_core.expand_dims(places, 1) < 0, fill_value, _unravel(places, x.shape))
