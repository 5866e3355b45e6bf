"""Sorting, searching and order statistics."""

from __future__ import annotations

from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.torch._table.common import positions, promoted, with_axis
from winesap.torch._table.registry import Unsupported, implement, implement_all

Pair = tuple[Array, Array]


@implement("sort")
def sort(x: Array, dim: int, descending: bool, stable: bool | None = None) -> Pair:
    x = with_axis(x)
    return _core.topk(x, x.shape[dim], dim, descending)


@implement("topk")
def topk(x: Array, count: int, dim: int, largest: bool, ordered: bool) -> Pair:
    return _core.topk(with_axis(x), count, dim, largest)


def _kept(found: Pair, dim: int, keepdim: bool) -> Pair:
    return found if keepdim else (_core.squeeze(found[0], dim), _core.squeeze(found[1], dim))


@implement("kthvalue")
def kthvalue(x: Array, rank: int, dim: int, keepdim: bool) -> Pair:
    return _kept(_core.kth_smallest(with_axis(x), rank - 1, dim), dim, keepdim)


@implement("mode")
def mode(x: Array, dim: int, keepdim: bool) -> Pair:
    """The smallest of the most frequent values, and its last position."""
    values, order = sort(x, dim, False)
    places = positions(values, dim)
    before = _core.take_along_axis(values, _core.maximum(places - 1, 0), dim)
    run_starts = _core.cumulative_max(_core.where(values != before, places, 0), dim)
    end = ws.argmax(places - run_starts, axis=dim, keepdims=True)
    found = _core.take_along_axis(values, end, dim), _core.take_along_axis(order, end, dim)
    return _kept(found, dim, keepdim)


def _median(skips_nan: bool) -> Callable[..., Pair | Array]:
    def entry(x: Array, dim: int | None = None, keepdim: bool = False) -> Pair | Array:
        if dim is None:
            return entry(_core.reshape(x, [x.size]), 0)[0]
        return _kept(_core.lower_median(with_axis(x), dim, skips_nan), dim, keepdim)

    return entry


def _running(extreme: Callable[[Array, int], Array]) -> Callable[[Array, int], Pair]:
    def entry(x: Array, dim: int) -> Pair:
        x = with_axis(x)
        values = extreme(x, dim)
        records = _core.where((x == values) | _core.isnan(x), positions(x, dim), 0)
        return values, _core.cumulative_max(records, dim)

    return entry


implement_all(
    {
        "median": _median(skips_nan=False),
        "nanmedian": _median(skips_nan=True),
        "cummax": _running(_core.cumulative_max),
        "cummin": _running(_core.cumulative_min),
    }
)


@implement("logcumsumexp")
def logcumsumexp(x: Array, dim: int) -> Array:
    return _core.cumulative_logsumexp(with_axis(x), dim)


@implement("searchsorted")
def searchsorted(
    ordered: Array,
    values: Operand,
    out_int32: bool,
    right: bool,
    side: str | None = None,
    sorter: Array | None = None,
) -> Array:
    if sorter is not None:
        ordered = _core.take_along_axis(ordered, sorter, -1)
    ordered, values = promoted(ordered, values)
    return _core.searchsorted(ordered, values, right or side == "right")


implement("bucketize")(lambda values, ordered, **options: searchsorted(ordered, values, **options))


@implement("_unique2", waits=True)
def unique(x: Array, ordered: bool, inverse: bool, counts: bool) -> tuple[Array, Array, Array]:
    nothing = _core.full([0], 0, DType.int64)
    if x.size == 0:
        return x.reshape(0), _core.full(x.shape if inverse else [0], 0, DType.int64), nothing
    found = ws.unique_all(x)
    return (
        found.values,
        found.inverse_indices if inverse else nothing,
        found.counts if counts else nothing,
    )


implement("_unique", waits=True)(lambda x, ordered, inverse: unique(x, ordered, inverse, False)[:2])


def _unique_slices(x: Array, dim: int, is_consecutive: bool) -> tuple[Array, Array, Array]:
    """The distinct slices, the number of each given one among those, and their counts."""
    count = x.shape[dim]
    if x.size == 0:
        if count > 0 or x.shape.count(0) > 1:
            raise Unsupported("the slices have no elements")
        return x, _core.full([0], 0, DType.int64), _core.full([0], 0, DType.int64)
    rows = ws.moveaxis(x, dim, 0).reshape(count, -1)
    if is_consecutive:
        order = _core.arange(count, DType.int64)
        is_first = _core.pad(ws.any(rows[1:] != rows[:-1], axis=1), [(1, 0)], True)
        inverse = _core.cumulative_sum(_core.astype(is_first, DType.int64), 0) - 1
    else:
        order, is_first, _, inverse = _core.find_equal_rows(rows)
    starts = _core.flatnonzero(is_first)
    counts = _core.pad(starts[1:], [(0, 1)], count) - starts
    return _core.take(x, order[starts], dim), _core.astype(inverse, DType.int64), counts


@implement("unique_consecutive", waits=True)
def unique_consecutive(
    x: Array, inverse: bool, counts: bool, dim: int | None
) -> tuple[Array, Array, Array]:
    if dim is not None and x.ndim > 0:
        return _unique_slices(x, dim, True)
    values, numbers, lengths = _unique_slices(x.reshape(x.size), 0, True)
    nothing = _core.full([0], 0, DType.int64)
    return values, numbers.reshape(x.shape) if inverse else nothing, lengths if counts else nothing


implement("unique_dim", waits=True)(lambda x, dim, *flags: _unique_slices(x, dim, False))
