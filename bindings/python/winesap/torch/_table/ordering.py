"""Sorting, searching and order statistics."""

from __future__ import annotations

from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.torch._table.common import narrow, positions, promoted, wide, with_axis
from winesap.torch._table.registry import Unsupported, implement, implement_all

Pair = tuple[Array, Array]


@implement("sort")
def sort(x: Array, dim: int, descending: bool, stable: bool | None = None) -> Pair:
    order = _core.argsort(with_axis(x), dim, descending)
    return _core.take_along_axis(with_axis(x), order, dim), order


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


def _scan(combine: Callable[[Array, Array], Array], x: Array, dim: int) -> Array:
    """Combines each element with all before it, in steps that double."""
    length, reach = x.shape[dim], 1
    while reach < length:
        later = combine(narrow(x, dim, 0, length - reach), narrow(x, dim, reach, length - reach))
        x = _core.concat([narrow(x, dim, 0, reach), later], dim)
        reach *= 2
    return x


def _running(extreme: Callable[[Array, Array], Array]) -> Callable[[Array, int], Pair]:
    def entry(x: Array, dim: int) -> Pair:
        x = with_axis(x)
        values = _scan(extreme, x, dim)
        records = _core.where((x == values) | _core.isnan(x), positions(x, dim), 0)
        return values, _scan(_core.maximum, records, dim)

    return entry


implement_all(
    {
        "median": _median(skips_nan=False),
        "nanmedian": _median(skips_nan=True),
        "cummax": _running(_core.maximum),
        "cummin": _running(_core.minimum),
    }
)


@implement("logcumsumexp")
def logcumsumexp(x: Array, dim: int) -> Array:
    """Carries each sum as its peak and a factor, so that a large result is rounded only once."""

    def combine(a: Array, b: Array) -> Array:
        peak = _core.maximum(a[0], b[0])
        parts = [_core.where(p[0] == peak, 1, _core.exp(p[0] - peak)) * p[1] for p in (a, b)]
        return _core.stack([peak, parts[0] + parts[1]], 0)

    x = wide(with_axis(x))
    peaks, factors = _scan(combine, _core.stack([x, _core.full_like(x, 1)], 0), dim % x.ndim + 1)
    return peaks + _core.log(factors)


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
    right = right or side == "right"
    if ordered.ndim == 1:
        return _core.searchsorted(ordered, values, right)
    ordered, values = _core.expand_dims(ordered, -2), _core.expand_dims(values, -1)
    return _core.sum(~(ordered > values if right else ordered >= values), [-1], False)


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
