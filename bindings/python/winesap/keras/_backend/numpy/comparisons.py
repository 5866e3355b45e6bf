"""Tests of elements, and choices by them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap.errors import UsageError
from winesap.keras._backend.numpy.counting import nonzero
from winesap.keras._backend.operands import (
    Binary,
    Data,
    on_floats,
    on_tensor,
    pair,
    promoted,
    tensor,
)


def _comparison(op: Callable[[Operand, Operand], Array]) -> Binary:
    return lambda x1, x2: op(*pair(x1, x2))


def _logic(op: Callable[[Operand, Operand], Array]) -> Binary:
    return lambda x1, x2: op(tensor(x1, DType.bool), tensor(x2, DType.bool))


equal = _comparison(_core.equal)
not_equal = _comparison(_core.not_equal)
greater = _comparison(_core.greater)
greater_equal = _comparison(_core.greater_equal)
less = _comparison(_core.less)
less_equal = _comparison(_core.less_equal)

logical_and = _logic(_core.bitwise_and)
logical_or = _logic(_core.bitwise_or)
logical_xor = _logic(_core.bitwise_xor)
logical_not = on_tensor(_core.logical_not)

isfinite = on_tensor(_core.isfinite)
isinf = on_tensor(_core.isinf)
isnan = on_tensor(_core.isnan)
isneginf = on_floats(lambda x: x == -ws.inf)
isposinf = on_floats(lambda x: x == ws.inf)
isreal = on_tensor(lambda x: ws.ones_like(x, dtype=DType.bool))
signbit = on_floats(_core.signbit)


def isclose(
    x1: Data, x2: Data, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    first, second = promoted(x1, x2)
    return _core.isclose(first, second, float(rtol), float(atol), bool(equal_nan))


def allclose(
    x1: Data, x2: Data, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return ws.all(isclose(x1, x2, rtol, atol, equal_nan))


def isin(x1: Data, x2: Data, assume_unique: bool = False, invert: bool = False) -> Array:
    elements, members = promoted(x1, x2)
    found = ws.any(_core.expand_dims(elements, -1) == members.reshape(members.size), axis=-1)
    return ~found if invert else found


def where(condition: Data, x1: Data = None, x2: Data = None) -> Array | tuple[Array, ...]:
    if x1 is None and x2 is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        raise UsageError("where: `x1` and `x2` must either both be given, or both be None")
    return _core.where(tensor(condition, DType.bool), *pair(x1, x2))


def select(condlist: Sequence[Data], choicelist: Sequence[Data], default: Data = 0) -> Array:
    *choices, chosen = promoted(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        chosen = _core.where(tensor(condition, DType.bool), choice, chosen)
    return chosen
