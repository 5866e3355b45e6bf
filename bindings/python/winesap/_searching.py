"""Sorting, searching and sets. `nonzero` and the `unique_` functions cannot be compiled."""

from __future__ import annotations

import math
from typing import NamedTuple

from winesap import _core
from winesap._array import Array
from winesap._manipulation import flatten_unless
from winesap.errors import ShapeError, UsageError


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The positions that sort `x`. Equal elements keep their order, and NaN is the largest."""
    return _core.argsort(x, axis, descending)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The elements in order along an axis."""
    return _core.sort(x, axis, descending)


class TopK(NamedTuple):
    values: Array
    indices: Array


def topk(x: Array, k: int, /, *, axis: int = -1, largest: bool = True) -> TopK:
    """The `k` largest elements, or the smallest, in order, and their positions."""
    return TopK(*_core.topk(x, k, axis, largest))


def searchsorted(
    x1: Array, x2: Array, /, *, side: str = "left", sorter: Array | None = None
) -> Array:
    """Where in the ascending vector `x1` each element of `x2` would go."""
    if side not in ("left", "right"):
        raise UsageError(f"searchsorted: the side is 'left' or 'right', not {side!r}")
    return _core.searchsorted(x1 if sorter is None else x1[sorter], x2, side == "right")


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the positions of the elements that are not zero."""
    if x.ndim == 0:
        raise ShapeError("nonzero: the array has no axes")
    flat = _core.flatnonzero(x)
    return tuple(flat // math.prod(x.shape[i + 1 :]) % x.shape[i] for i in range(x.ndim))


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Array, /) -> UniqueAll:
    """The distinct elements in order, their first positions, `x` as positions among them, and
    their counts. Each NaN is distinct.
    """
    flat = flatten_unless(None, x)
    order, is_first, _, inverse = _core.find_equal_rows(_core.expand_dims(flat, 1))
    starts = _core.flatnonzero(is_first)
    counts = _core.pad(starts, [(0, 1)], x.size)[1:] - starts
    return UniqueAll(flat[order[starts]], order[starts], _core.reshape(inverse, x.shape), counts)


def unique_values(x: Array, /) -> Array:
    """The distinct elements, in order."""
    return unique_all(x).values


def unique_counts(x: Array, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverse:
    """The distinct elements, and `x` as positions among them."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)
