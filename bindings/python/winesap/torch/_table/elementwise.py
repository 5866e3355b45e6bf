"""Arithmetic, comparisons and the other functions of single elements."""

from __future__ import annotations

import math
from collections.abc import Callable

from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap.torch._table.common import (
    as_array,
    common_dtype,
    promoted,
    promoting,
    scaled,
)
from winesap.torch._table.registry import implement, implement_all

_OF_FLOATS = """acos acosh asin asinh atan atan2 atanh copysign cos cosh digamma erf erfc erfinv
exp exp2 expm1 hypot i0 lgamma log log10 log1p log2 logaddexp reciprocal rsqrt sigmoid sin sinh sqrt
tan tanh xlogy"""
implement_all({name: promoting(getattr(_core, name), True) for name in _OF_FLOATS.split()})


def _unless_whole(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(x) if x.dtype in FLOATING else x


_OF_ANY: dict[str, Callable[..., Array]] = {
    "abs": _core.abs,
    "angle": lambda x: _core.where(_core.isnan(x), x, _core.where(x < 0, math.pi, 0.0)),
    "bitwise_and": _core.bitwise_and,
    "bitwise_left_shift __lshift__": _core.bitwise_left_shift,
    "bitwise_not": _core.bitwise_invert,
    "bitwise_or": _core.bitwise_or,
    "bitwise_right_shift __rshift__": _core.bitwise_right_shift,
    "bitwise_xor": _core.bitwise_xor,
    "ceil": _unless_whole(_core.ceil),
    "floor": _unless_whole(_core.floor),
    "floor_divide": _core.floor_divide,
    "fmax": _core.fmax,
    "fmin": _core.fmin,
    "fmod": _core.fmod,
    "isinf": _core.isinf,
    "isnan": _core.isnan,
    "maximum clamp_min": _core.maximum,
    "minimum clamp_max": _core.minimum,
    "neg": _core.negative,
    "remainder": _core.remainder,
    "round.default": _unless_whole(_core.round),
    "sign sgn": lambda x: as_array(x > 0, DType.int8) - as_array(x < 0, DType.int8),
    "signbit": _core.signbit,
    "trunc": _unless_whole(_core.trunc),
}
implement_all({names: promoting(function) for names, function in _OF_ANY.items()})


def _unwidened(function: Callable[[Array, Array], Array]) -> Callable[[Operand, Operand], Array]:
    return lambda a, b: function(*(as_array(x, common_dtype(a, b)) for x in (a, b)))


def _logical(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: function(*(as_array(x, DType.bool) for x in operands))


implement_all(
    {
        "eq": _unwidened(_core.equal),
        "ge": _unwidened(_core.greater_equal),
        "gt": _unwidened(_core.greater),
        "le": _unwidened(_core.less_equal),
        "lt": _unwidened(_core.less),
        "ne": _unwidened(_core.not_equal),
        "nextafter": _unwidened(_core.nextafter),
        "logical_and": _logical(_core.bitwise_and),
        "logical_not": _logical(_core.bitwise_invert),
        "logical_or": _logical(_core.bitwise_or),
        "logical_xor": _logical(_core.bitwise_xor),
        "where.self": lambda condition, a, b: _core.where(condition, *promoted(a, b)),
        "masked_fill": lambda x, mask, value: _core.where(mask, as_array(value, x.dtype), x),
    }
)


@implement("add", takes_data=True)
def add(a: Operand, b: Operand, alpha: Operand = 1) -> Array:
    a, b = promoted(a, b)
    return a | scaled(b, alpha) if a.dtype is DType.bool else a + scaled(b, alpha)


@implement("sub", takes_data=True)
def sub(a: Operand, b: Operand, alpha: Operand = 1) -> Array:
    a, b = promoted(a, b)
    return a - scaled(b, alpha)


@implement("rsub", takes_data=True)
def rsub(a: Operand, b: Operand, alpha: Operand = 1) -> Array:
    return sub(b, a, alpha)


implement("mul", takes_data=True)(promoting(_core.multiply))


@implement("div", takes_data=True)
def div(a: Operand, b: Operand, rounding_mode: str | None = None) -> Array:
    a, b = promoted(a, b, floating=rounding_mode is None)
    if rounding_mode is None:
        return a / b
    if rounding_mode == "floor":
        return a // b
    return _core.trunc(a / b) if a.dtype in FLOATING else (a - _core.fmod(a, b)) // b


@implement("addcmul", takes_data=True)
def addcmul(x: Array, a: Array, b: Array, value: Operand = 1) -> Array:
    x, a, b = promoted(x, a, b)
    return x + scaled(a, value) * b


@implement("addcdiv", takes_data=True)
def addcdiv(x: Array, a: Array, b: Array, value: Operand = 1) -> Array:
    x, a, b = promoted(x, a, b)
    return x + scaled(a, value) / b


implement("lerp", takes_data=True)(promoting(_core.lerp))

_POWERS: dict[float, Callable[[Array], Array]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: _core.sqrt,
    -0.5: _core.rsqrt,
}


@implement("pow")
def power(base: Operand, exponent: Operand) -> Array:
    if not isinstance(exponent, Array) and exponent in _POWERS:
        return _POWERS[exponent](promoted(base, exponent)[0])
    return _core.pow(*promoted(base, exponent))


@implement("clamp")
def clamp(x: Array, lowest: Operand | None, highest: Operand | None) -> Array:
    if lowest is not None:
        x = _core.maximum(*promoted(x, lowest))
    return x if highest is None else _core.minimum(*promoted(x, highest))


implement_all(
    {
        "polygamma": lambda n, x: _core.polygamma(n, *promoted(x, floating=True)),
        "round.decimals": lambda x, decimals: _core.round_decimals(x, decimals),
        "nan_to_num": lambda x, nan, high, low: _core.nan_to_num(x, nan or 0, high, low),
    }
)
