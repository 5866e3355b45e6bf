"""Reductions that leave NaN out."""

from __future__ import annotations

import math
from collections.abc import Callable

from winesap import _core
from winesap._array import Array
from winesap._dtypes import FLOATING
from winesap.keras._backend.numpy import reductions
from winesap.keras._backend.operands import Axis, Data, DTypeName, floating, tensor, widened


def _filled(x: Data, neutral: float) -> Array:
    array = tensor(x)
    return _core.where(_core.isnan(array), neutral, array) if array.dtype in FLOATING else array


def nansum(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    return reductions.sum(_filled(x, 0), axis, keepdims)


def nanprod(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    return reductions.prod(_filled(x, 1), axis, keepdims)


def nancumsum(x: Data, axis: int | None = None, dtype: DTypeName = None) -> Array:
    return reductions.cumsum(_filled(x, 0), axis, dtype)


def nancumprod(x: Data, axis: int | None = None, dtype: DTypeName = None) -> Array:
    return reductions.cumprod(_filled(x, 1), axis, dtype)


def _extreme_number(reduce: Callable[..., Array], neutral: float) -> Callable[..., Array]:
    def find(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
        array = tensor(x)
        found = reduce(_filled(array, neutral), axis, keepdims)
        if array.dtype not in FLOATING:
            return found
        return _core.where(reductions.all(_core.isnan(array), axis, keepdims), math.nan, found)

    return find


nanmax = _extreme_number(reductions.max, -math.inf)
nanmin = _extreme_number(reductions.min, math.inf)


def _place_of(extreme: Callable[..., Array]) -> Callable[..., Array]:
    """Gives -1 where there is nothing but NaN."""

    def find(x: Data, axis: int | None = None, keepdims: bool = False) -> Array:
        array = tensor(x)
        reaches = array == extreme(array, axis, True)
        first = reductions.argmax(reaches, axis, keepdims)
        return _core.where(reductions.any(reaches, axis, keepdims), first, -1)

    return find


nanargmax = _place_of(nanmax)
nanargmin = _place_of(nanmin)


def nanmean(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    array = floating(x)
    count = reductions.sum(~_core.isnan(array), axis, keepdims)
    return tensor(nansum(widened(array), axis, keepdims) / count, array.dtype)


def nanvar(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    array = floating(x)
    wide = widened(array)
    squares = _core.square(_filled(wide, 0) - nanmean(wide, axis, True))
    return tensor(
        nanmean(_core.where(_core.isnan(wide), math.nan, squares), axis, keepdims), array.dtype
    )


def nanstd(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    array = floating(x)
    return tensor(_core.sqrt(nanvar(widened(array), axis, keepdims)), array.dtype)
