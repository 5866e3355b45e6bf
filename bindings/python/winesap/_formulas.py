"""Python's integer operators on the library's sizes.

A size is a plain int, or a `Number` that holds a formula of a trace's symbols. Arithmetic gives
formulas, and a comparison leaves a guard that the library checks. Neither costs Python anything
when the trace is replayed.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from winesap import _core

# Python's ints never overflow, so larger values are left to Python. Floats hold all below it.
LIMIT = 2**53
_HIGHEST_POWER = 8


def _multiply(a: int, b: int) -> int | None:
    fits = _core.largest_magnitude(a) * _core.largest_magnitude(b) < LIMIT
    return _core.multiply_sizes(a, b) if fits else None


def _floor_divide(a: int, b: int) -> int | None:
    if b > 0:
        return _core.divide_sizes(a, b)
    return _core.divide_sizes(-a, -b) if b < 0 else None


def _remainder(a: int, b: int) -> int | None:
    quotient = _floor_divide(a, b)
    return None if quotient is None else a - quotient * b


def _power(base: int, exponent: int) -> int | None:
    if type(exponent) is not int or not 0 <= exponent <= _HIGHEST_POWER:
        return None
    fits = _core.largest_magnitude(base) ** exponent < LIMIT
    return math.prod([base] * exponent) if fits else None


def _shift(scale: Callable[[int, int], int | None]) -> Callable[[int, int], int | None]:
    def shift(a: int, bits: int) -> int | None:
        is_usable = type(bits) is int and 0 <= bits < LIMIT.bit_length() - 1
        return scale(a, 1 << bits) if is_usable else None

    return shift


def _unchanged(a: int, *digits: int) -> int | None:
    return None if digits else a


_OPERATORS: dict[Callable[..., Any], Callable[..., int | None]] = {
    operator.add: _core.add_sizes,
    operator.sub: lambda a, b: _core.add_sizes(a, -b),
    operator.mul: _multiply,
    operator.floordiv: _floor_divide,
    operator.mod: _remainder,
    operator.pow: _power,
    operator.lshift: _shift(_multiply),
    operator.rshift: _shift(_floor_divide),
    operator.neg: lambda a: _core.multiply_sizes(a, -1),
    operator.abs: lambda a: _core.larger(a, -a),
    operator.invert: lambda a: -a - 1,
    operator.lt: _core.is_less,
    operator.le: lambda a, b: not _core.is_less(b, a),
    operator.eq: _core.is_equal,
    operator.ne: lambda a, b: not _core.is_equal(a, b),
    bool: lambda a: not _core.is_equal(a, 0),
    **dict.fromkeys((operator.pos, round, math.floor, math.ceil, math.trunc), _unchanged),
}


def has_formula(function: Callable[..., Any]) -> bool:
    return function in _OPERATORS


def apply(function: Callable[..., Any], sizes: Sequence[int]) -> int | None:
    """None if no formula gives what `function` does."""
    magnitudes = (abs(x) if type(x) is int else _core.largest_magnitude(x) for x in sizes)
    if function not in _OPERATORS or max(magnitudes) >= LIMIT:
        return None
    return _OPERATORS[function](*sizes)


def round_ratio(rounding: Callable[..., Any], numerator: int, denominator: int) -> int | None:
    """`math.floor`, `math.ceil` or `math.trunc` of a quotient."""
    is_negative = rounding is math.trunc and (numerator < 0) != (denominator < 0)
    if rounding is math.ceil or is_negative:
        below = apply(operator.floordiv, [-numerator, denominator])
        return None if below is None else -below
    return apply(operator.floordiv, [numerator, denominator])
