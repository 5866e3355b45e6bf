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
    if x.size == 0:
        raise Unsupported("there are no elements")
    found, nothing = ws.unique_all(x), _core.full([0], 0, DType.int64)
    return (
        found.values,
        found.inverse_indices if inverse else nothing,
        found.counts if counts else nothing,
    )


implement("_unique", waits=True)(lambda x, ordered, inverse: unique(x, ordered, inverse, False)[:2])
