"""Elementwise arithmetic on numbers and on bits."""

from __future__ import annotations

from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._dtypes import FLOATING, INTEGRAL
from winesap.errors import DTypeError
from winesap.keras._backend.operands import (
    Binary,
    Data,
    floating,
    floating_pair,
    on_floats,
    on_tensor,
    operand,
    pair,
    promoted,
    tensor,
)

_Op = Callable[[Operand, Operand], Array]


def _is_bool(x: Operand) -> bool:
    return isinstance(x, bool) or (isinstance(x, Array) and x.dtype is DType.bool)


def _as_number(x: Data) -> Array:
    array = tensor(x)
    return tensor(array, DType.int32) if array.dtype is DType.bool else array


def _binary(op: _Op, on_bools: _Op | None = None) -> Binary:
    """Without `on_bools`, two bools count as integers."""

    def apply(x1: Data, x2: Data) -> Array:
        first, second = pair(x1, x2)
        if not (_is_bool(first) and _is_bool(second)):
            return op(first, second)
        return on_bools(first, second) if on_bools else op(_as_number(first), _as_number(second))

    return apply


add = _binary(_core.add, _core.bitwise_or)
subtract = _binary(_core.subtract)
multiply = _binary(_core.multiply, _core.bitwise_and)
floor_divide = _binary(_core.floor_divide)
mod = _binary(_core.remainder)
power = _binary(_core.pow)
maximum = _binary(_core.maximum, _core.maximum)
minimum = _binary(_core.minimum, _core.minimum)
bitwise_and = _binary(_core.bitwise_and, _core.bitwise_and)
bitwise_or = _binary(_core.bitwise_or, _core.bitwise_or)
bitwise_xor = _binary(_core.bitwise_xor, _core.bitwise_xor)
bitwise_left_shift = left_shift = _binary(_core.bitwise_left_shift)
bitwise_right_shift = right_shift = _binary(_core.bitwise_right_shift)

bitwise_invert = bitwise_not = on_tensor(_core.bitwise_invert)
negative = on_tensor(_core.negative)
sign = on_tensor(_core.sign)
fabs = on_floats(_core.abs)
reciprocal = on_floats(_core.reciprocal)
ceil = on_floats(_core.ceil)
floor = on_floats(_core.floor)


def absolute(x: Data) -> Array:
    array = tensor(x)
    return +array if array.dtype is DType.bool else _core.abs(array)


abs = absolute


def square(x: Data) -> Array:
    return _core.square(_as_number(x))


def divide(x1: Data, x2: Data) -> Array:
    return _core.divide(*floating_pair(x1, x2))


true_divide = divide


def divide_no_nan(x1: Data, x2: Data) -> Array:
    return _core.divide_no_nan(*map(floating, promoted(x1, x2)))


def fmod(x1: Data, x2: Data) -> Array:
    return _core.fmod(*map(_as_number, promoted(x1, x2)))


def fmax(x1: Data, x2: Data) -> Array:
    return _core.fmax(*promoted(x1, x2))


def fmin(x1: Data, x2: Data) -> Array:
    return _core.fmin(*promoted(x1, x2))


def clip(x: Data, x_min: Data, x_max: Data) -> Array:
    clipped = +_as_number(x)
    for limit, passes in ((x_min, _core.less), (x_max, _core.greater)):
        if limit is not None:
            value, bound = pair(clipped, operand(limit))
            clipped = _core.where(passes(value, bound), bound, value)
    return clipped


def trunc(x: Data) -> Array:
    array = tensor(x)
    return _core.trunc(array) if array.dtype in FLOATING else +array


def round(x: Data, decimals: int = 0) -> Array:
    return _core.round_decimals(tensor(x), decimals)


def _integers(op: str, x1: Data, x2: Data) -> list[Array]:
    arrays = promoted(x1, x2)
    if arrays[0].dtype not in INTEGRAL:
        raise DTypeError(f"{op}: the operands must be integers, and are {arrays[0].dtype.name}")
    return ws.broadcast_arrays(*map(_core.abs, arrays))


def gcd(x1: Data, x2: Data) -> Array:
    def divide_once(state: list[Array]) -> list[Array]:
        larger, smaller = state
        return [_core.where(smaller != 0, smaller, larger), larger % smaller]

    found: Array = ws.while_loop(
        lambda state: ws.any(state[1]), divide_once, _integers("gcd", x1, x2)
    )[0]
    return found


def lcm(x1: Data, x2: Data) -> Array:
    first, second = _integers("lcm", x1, x2)
    return first // gcd(first, second) * second


def heaviside(x1: Data, x2: Data) -> Array:
    return _core.heaviside(*map(floating, promoted(x1, x2)))


def nan_to_num(
    x: Data, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    return _core.nan_to_num(tensor(x), nan, posinf, neginf)
