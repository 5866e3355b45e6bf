"""Elementwise functions. Operands broadcast and promote, and either of two may be a number."""

from __future__ import annotations

import math

from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._creation import asarray, full_like
from winesap._dtypes import FLOATING, INTEGRAL, iinfo
from winesap.errors import DTypeError


def abs(x: Array, /) -> Array:
    """The magnitude."""
    return _core.abs(x)


def acos(x: Array, /) -> Array:
    """The inverse cosine."""
    return _core.acos(x)


def acosh(x: Array, /) -> Array:
    """The inverse hyperbolic cosine."""
    return _core.acosh(x)


def asin(x: Array, /) -> Array:
    """The inverse sine."""
    return _core.asin(x)


def asinh(x: Array, /) -> Array:
    """The inverse hyperbolic sine."""
    return _core.asinh(x)


def atan(x: Array, /) -> Array:
    """The inverse tangent."""
    return _core.atan(x)


def atanh(x: Array, /) -> Array:
    """The inverse hyperbolic tangent."""
    return _core.atanh(x)


def bitwise_invert(x: Array, /) -> Array:
    """Flips every bit."""
    return _core.bitwise_invert(x)


def ceil(x: Array, /) -> Array:
    """Rounds up."""
    return _core.ceil(x)


def cos(x: Array, /) -> Array:
    """The cosine."""
    return _core.cos(x)


def cosh(x: Array, /) -> Array:
    """The hyperbolic cosine."""
    return _core.cosh(x)


def erf(x: Array, /) -> Array:
    """The error function."""
    return _core.erf(x)


def exp(x: Array, /) -> Array:
    """e to the power `x`."""
    return _core.exp(x)


def expm1(x: Array, /) -> Array:
    """exp(x) - 1, accurate near 0."""
    return _core.expm1(x)


def floor(x: Array, /) -> Array:
    """Rounds down."""
    return _core.floor(x)


def isfinite(x: Array, /) -> Array:
    """Whether an element is neither infinite nor NaN."""
    return _core.isfinite(x)


def isinf(x: Array, /) -> Array:
    """Whether an element is infinite."""
    return _core.isinf(x)


def isnan(x: Array, /) -> Array:
    """Whether an element is NaN."""
    return _core.isnan(x)


def log(x: Array, /) -> Array:
    """The natural logarithm."""
    return _core.log(x)


def log1p(x: Array, /) -> Array:
    """log(1 + x), accurate near 0."""
    return _core.log1p(x)


def log2(x: Array, /) -> Array:
    """The logarithm to base 2."""
    return _core.log2(x)


def log10(x: Array, /) -> Array:
    """The logarithm to base 10."""
    return _core.log10(x)


def logical_not(x: Array, /) -> Array:
    """Whether an element is zero."""
    return _core.logical_not(x)


def negative(x: Array, /) -> Array:
    """-x."""
    return _core.negative(x)


def reciprocal(x: Array, /) -> Array:
    """1 / x."""
    return _core.reciprocal(x)


def round(x: Array, /) -> Array:
    """Rounds to the nearest whole number, and halves to the even one."""
    return _core.round(x)


def sign(x: Array, /) -> Array:
    """-1, 0 or 1, or NaN for NaN."""
    return _core.sign(x)


def signbit(x: Array, /) -> Array:
    """True for negative numbers and -0. A NaN counts as positive."""
    return _core.signbit(x)


def sin(x: Array, /) -> Array:
    """The sine."""
    return _core.sin(x)


def sinh(x: Array, /) -> Array:
    """The hyperbolic sine."""
    return _core.sinh(x)


def sqrt(x: Array, /) -> Array:
    """The square root."""
    return _core.sqrt(x)


def square(x: Array, /) -> Array:
    """x * x."""
    return _core.square(x)


def stop_gradient(x: Array, /) -> Array:
    """The value of `x`, with no gradient flowing back to it."""
    return _core.stop_gradient(x)


def tan(x: Array, /) -> Array:
    """The tangent."""
    return _core.tan(x)


def tanh(x: Array, /) -> Array:
    """The hyperbolic tangent."""
    return _core.tanh(x)


def trunc(x: Array, /) -> Array:
    """Rounds towards zero."""
    return _core.trunc(x)


def add(x1: Operand, x2: Operand, /) -> Array:
    """x1 + x2."""
    return _core.add(x1, x2)


def atan2(x1: Operand, x2: Operand, /) -> Array:
    """The angle of the point (x2, x1), from -pi to pi."""
    return _core.atan2(x1, x2)


def bitwise_and(x1: Operand, x2: Operand, /) -> Array:
    """x1 & x2."""
    return _core.bitwise_and(x1, x2)


def bitwise_left_shift(x1: Operand, x2: Operand, /) -> Array:
    """x1 << x2."""
    return _core.bitwise_left_shift(x1, x2)


def bitwise_or(x1: Operand, x2: Operand, /) -> Array:
    """The bits that are set in either."""
    return _core.bitwise_or(x1, x2)


def bitwise_right_shift(x1: Operand, x2: Operand, /) -> Array:
    """x1 >> x2."""
    return _core.bitwise_right_shift(x1, x2)


def bitwise_xor(x1: Operand, x2: Operand, /) -> Array:
    """x1 ^ x2."""
    return _core.bitwise_xor(x1, x2)


def copysign(x1: Operand, x2: Operand, /) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    return _core.copysign(x1, x2)


def divide(x1: Operand, x2: Operand, /) -> Array:
    """x1 / x2. Integers give float32."""
    return _core.divide(x1, x2)


def equal(x1: Operand, x2: Operand, /) -> Array:
    """x1 == x2."""
    return _core.equal(x1, x2)


def floor_divide(x1: Operand, x2: Operand, /) -> Array:
    """x1 // x2. An integer divided by zero gives 0."""
    return _core.floor_divide(x1, x2)


def fmod(x1: Operand, x2: Operand, /) -> Array:
    """The remainder of x1 / x2, with the sign of `x1`."""
    return _core.fmod(x1, x2)


def greater(x1: Operand, x2: Operand, /) -> Array:
    """x1 > x2."""
    return _core.greater(x1, x2)


def greater_equal(x1: Operand, x2: Operand, /) -> Array:
    """x1 >= x2."""
    return _core.greater_equal(x1, x2)


def hypot(x1: Operand, x2: Operand, /) -> Array:
    """sqrt(x1**2 + x2**2), without overflow."""
    return _core.hypot(x1, x2)


def less(x1: Operand, x2: Operand, /) -> Array:
    """x1 < x2."""
    return _core.less(x1, x2)


def less_equal(x1: Operand, x2: Operand, /) -> Array:
    """x1 <= x2."""
    return _core.less_equal(x1, x2)


def logaddexp(x1: Operand, x2: Operand, /) -> Array:
    """log(exp(x1) + exp(x2)), without overflow."""
    return _core.logaddexp(x1, x2)


def maximum(x1: Operand, x2: Operand, /) -> Array:
    """The larger, or NaN if either is."""
    return _core.maximum(x1, x2)


def minimum(x1: Operand, x2: Operand, /) -> Array:
    """The smaller, or NaN if either is."""
    return _core.minimum(x1, x2)


def multiply(x1: Operand, x2: Operand, /) -> Array:
    """x1 * x2."""
    return _core.multiply(x1, x2)


def nextafter(x1: Operand, x2: Operand, /) -> Array:
    """The float next to `x1` in the direction of `x2`."""
    return _core.nextafter(x1, x2)


def not_equal(x1: Operand, x2: Operand, /) -> Array:
    """x1 != x2."""
    return _core.not_equal(x1, x2)


def pow(x1: Operand, x2: Operand, /) -> Array:
    """x1 ** x2."""
    return _core.pow(x1, x2)


def remainder(x1: Operand, x2: Operand, /) -> Array:
    """x1 % x2, with the sign of `x2`."""
    return _core.remainder(x1, x2)


def subtract(x1: Operand, x2: Operand, /) -> Array:
    """x1 - x2."""
    return _core.subtract(x1, x2)


def positive(x: Array, /) -> Array:
    """The same values."""
    return +x


def real(x: Array, /) -> Array:
    """The same values, as every dtype is real."""
    return +x


def conj(x: Array, /) -> Array:
    """The same values, as every dtype is real."""
    return +x


def imag(x: Array, /) -> Array:
    """Zeros, as every dtype is real."""
    return _core.full_like(x, 0)


def _truth(x: Operand) -> Operand:
    return bool(x) if isinstance(x, int | float) else _core.astype(x, DType.bool)


def logical_and(x1: Operand, x2: Operand, /) -> Array:
    """Whether both are true."""
    return _core.bitwise_and(_truth(x1), _truth(x2))


def logical_or(x1: Operand, x2: Operand, /) -> Array:
    """Whether either is true."""
    return _core.bitwise_or(_truth(x1), _truth(x2))


def logical_xor(x1: Operand, x2: Operand, /) -> Array:
    """Whether exactly one is true."""
    return _core.bitwise_xor(_truth(x1), _truth(x2))


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    """`x1` where `condition` holds, and `x2` elsewhere."""
    if isinstance(x1, int) and x1.__class__ is x2.__class__ is int:
        x1 = full_like(asarray(condition), x1, dtype=DType.int64)
    return _core.where(condition, x1, x2)


def _limit(x: Array, limit: Operand | None, default: float) -> Operand:
    if isinstance(limit, Array):
        return limit
    number = default if limit is None else limit
    if x.dtype not in INTEGRAL:
        return number
    info = iinfo(x)
    number = max(info.min, min(number, info.max))
    if isinstance(number, int):
        return number
    if number != int(number):
        raise DTypeError(f"clip: {number} is no limit for {x.dtype.name}; convert with astype")
    return int(number)


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """Each element within the limits, in the dtype of `x`. A NaN limit gives NaN."""
    x = asarray(x)
    limits = _limit(x, min, -math.inf), _limit(x, max, math.inf)
    clipped = _core.clip(x, *limits)
    for limit in limits:
        if x.dtype in FLOATING and (isinstance(limit, Array) or limit != limit):
            clipped = _core.where(_core.isnan(_core.full_like(x, 0) + limit), limit, clipped)
    return _core.astype(clipped, x.dtype)
