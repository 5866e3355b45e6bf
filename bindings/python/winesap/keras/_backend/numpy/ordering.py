"""Sorting, searching and quantiles."""

from __future__ import annotations

import math
from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._manipulation import flatten_unless
from winesap.errors import ShapeError
from winesap.keras._backend.operands import (
    Axis,
    Data,
    axes_of,
    floating,
    promoted,
    require_choice,
    tensor,
    widened,
)

# Where among the sorted values each method reads, given the exact place.
_PLACES: dict[str, Callable[[Array], Array]] = {
    "linear": ws.positive,
    "lower": _core.floor,
    "higher": _core.ceil,
    "midpoint": lambda place: (_core.floor(place) + _core.ceil(place)) / 2,
    "nearest": _core.round,
}


def sort(x: Data, axis: int | None = -1) -> Array:
    return _core.sort(flatten_unless(axis, tensor(x)), axis or 0, False)


def argsort(x: Data, axis: int | None = -1) -> Array:
    array = tensor(x)
    along = axis if array.ndim else None
    return tensor(_core.argsort(flatten_unless(along, array), along or 0, False), DType.int32)


def argpartition(x: Data, kth: int, axis: int | None = -1) -> Array:
    """A full sort is one of the partitions."""
    return argsort(x, axis)


def searchsorted(sorted_sequence: Data, values: Data, side: str = "left") -> Array:
    ordered, sought = promoted(sorted_sequence, values)
    if ordered.ndim != 1:
        raise ShapeError(
            f"`searchsorted` only supports 1-D sorted sequences, and this is {ordered.shape}; "
            "map it over the rows with `keras.ops.vectorized_map`"
        )
    return tensor(ws.searchsorted(ordered, sought, side=side), DType.int32)


def digitize(x: Data, bins: Data) -> Array:
    edges = tensor(bins)
    rising = searchsorted(edges, x, "right")
    if edges.size < 2:
        return rising
    falling = edges.size - searchsorted(ws.flip(edges), x, "right")
    return _core.where(edges[0] <= edges[-1], rising, falling)


def _quantiles(
    x: Data, q: Data, axis: Axis, method: str, keepdims: bool, *, skips_nan: bool
) -> Array:
    require_choice("method", method, _PLACES)
    array = floating(x)
    axes = axes_of("quantile", axis, array.ndim)
    kept = [length for one, length in enumerate(array.shape) if one not in axes]
    length = math.prod(array.shape[one] for one in axes)
    rows = ws.moveaxis(widened(array), axes, range(len(kept), array.ndim)).reshape(kept, length)
    shares = tensor(q, rows.dtype)

    # NaN sorts last, so the numbers of a row are its first `count` elements.
    count = _core.sum(~_core.isnan(rows), [-1], True)
    place = _PLACES[method](shares.reshape(shares.size) * _core.maximum(count - 1, 0))
    ordered = _core.sort(rows, -1, False)
    below, above = (
        _core.take_along_axis(ordered, tensor(rounded(place), DType.int32), -1)
        for rounded in (_core.floor, _core.ceil)
    )
    blend = _core.where(below == above, below, below + (above - below) * (place % 1))
    found = blend if skips_nan else _core.where(count < length, math.nan, blend)

    if keepdims:
        kept = [1 if one in axes else length for one, length in enumerate(array.shape)]
    return tensor(ws.moveaxis(found, -1, 0).reshape(shares.shape, kept), array.dtype)


def quantile(
    x: Data, q: Data, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantiles(x, q, axis, method, keepdims, skips_nan=False)


def nanquantile(
    x: Data, q: Data, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantiles(x, q, axis, method, keepdims, skips_nan=True)


def percentile(
    x: Data, q: Data, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Array:
    return quantile(x, widened(q) / 100, axis, method, keepdims)


def nanpercentile(
    x: Data, q: Data, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Array:
    return nanquantile(x, widened(q) / 100, axis, method, keepdims)


def median(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    return quantile(x, 0.5, axis, keepdims=keepdims)


def nanmedian(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    return nanquantile(x, 0.5, axis, keepdims=keepdims)
