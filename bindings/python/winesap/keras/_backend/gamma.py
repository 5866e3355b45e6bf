"""The logarithm of the gamma function, and the incomplete gamma function."""

from __future__ import annotations

import math

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap.keras._backend.operands import Data, floating, promoted, tensor, widened

# From here on, Stirling's series with these terms is exact to float64.
_SHIFT = 10
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
# Up to this shape, this many terms converge.
_LARGE_SHAPE = 100
_TERMS = 80


def _lgamma_of_positive(x: Array) -> Array:
    is_small = x < _SHIFT
    small = _core.where(is_small, x, 1)
    product = math.prod((small + step for step in range(1, _SHIFT)), start=small)
    y = _core.where(is_small, x + _SHIFT, x)
    series = ws.zeros_like(y)
    for coefficient in reversed(_STIRLING):
        series = series / y / y + coefficient
    stirling = (y - 0.5) * _core.log(y) - y + math.log(2 * math.pi) / 2 + series / y
    return stirling - _core.where(is_small, _core.log(product), 0)


def lgamma(x: Data) -> Array:
    given = floating(x)
    wide = widened(given)
    is_mirrored = wide <= 0
    direct = _lgamma_of_positive(_core.where(is_mirrored, 1 - wide, wide))
    turn = _core.where(is_mirrored, wide - ws.round(wide), 0.5)
    mirrored = math.log(math.pi) - _core.log(abs(_core.sin(turn * math.pi))) - direct
    result = _core.where(is_mirrored, mirrored, direct)
    return tensor(_core.where(ws.isinf(wide), math.inf, result), given.dtype)


def _power_over_gamma(a: Array, x: Array) -> Array:
    return _core.exp(a * _core.log(x) - x - _lgamma_of_positive(a))


def _by_series(a: Array, x: Array) -> Array:
    total = ws.ones_like(x)
    for term in range(_TERMS, 0, -1):
        total = 1 + total * x / (a + term)
    return _power_over_gamma(a, x) * total / a


def _by_continued_fraction(a: Array, x: Array) -> Array:
    tail = x + 2 * _TERMS + 1 - a
    for term in range(_TERMS, 0, -1):
        tail = x + 2 * term - 1 - a - term * (term - a) / tail
    return 1 - _power_over_gamma(a, x) / tail


def _by_normal_curve(a: Array, x: Array) -> Array:
    """Wilson and Hilferty's approximation, which is within 5e-5 for a large shape."""
    variance = 1 / (9 * a)
    return _core.erfc((1 - variance - (x / a) ** (1 / 3)) / _core.sqrt(2 * variance)) / 2


def gammainc(x1: Data, x2: Data) -> Array:
    given = [floating(x) for x in promoted(x1, x2)]
    a, limit = ws.broadcast_arrays(*map(widened, given))
    # Each formula sees only arguments that it can take, or its gradient would be NaN.
    is_edge = (limit == 0) | (limit == math.inf)
    x = _core.where(is_edge, 1, limit)
    modest = _core.minimum(a, _LARGE_SHAPE)
    is_low = x < modest + 1
    low = _by_series(modest, _core.where(is_low, x, 1))
    high = _by_continued_fraction(modest, _core.where(is_low, modest + 1, x))
    result = _core.where(a > _LARGE_SHAPE, _by_normal_curve(a, x), _core.where(is_low, low, high))
    result = _core.where(is_edge, _core.minimum(limit, 1), result)
    return tensor(_core.where(a < 0, math.nan, _core.where(a == 0, 1, result)), given[0].dtype)
