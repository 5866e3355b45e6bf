"""Sorting, searching and quantiles."""

from __future__ import annotations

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
    require_choice("method", method, _core.QuantileMethod.__members__)
    array = floating(x)
    axes = axes_of("quantile", axis, array.ndim)
    fractions = tensor(q, widened(array).dtype)
    found = _core.quantile(array, fractions, axes, _core.QuantileMethod[method], skips_nan)
    return found if keepdims else ws.squeeze(found, [one + fractions.ndim for one in axes])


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
