"""Turns the arguments of Keras's ops into arrays, dtypes and axes, by Keras's rules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from keras.src.backend import config
from keras.src.backend.common import dtypes

from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._dtypes import FLOATING, INTEGRAL, iinfo
from winesap._shapes import as_ints, from_front
from winesap.errors import UsageError
from winesap.keras._backend.core import convert_to_tensor, to_winesap_dtype

# An array, a Keras variable, a number, or anything that NumPy takes.
Data: TypeAlias = Any
# A name, a dtype of Winesap or of NumPy, or None for the op's default.
DTypeName: TypeAlias = Any
Axis: TypeAlias = int | Sequence[int] | None
Unary: TypeAlias = Callable[[Data], Array]
Binary: TypeAlias = Callable[[Data, Data], Array]

_WIDE = {"float32": DType.float64, "int32": DType.int64, "uint32": DType.uint64}


def floatx() -> DType:
    return DType[config.floatx()]


# Its result may be the argument itself, which no op may return: `y[0] = 1` would change both.
tensor = convert_to_tensor
dtype_named = to_winesap_dtype


def floating(x: Data) -> Array:
    array = tensor(x)
    return array if array.dtype in FLOATING else _core.astype(array, floatx())


def widened(x: Data) -> Array:
    """As a float of at least 32 bits."""
    array = tensor(x)
    return array if array.dtype is DType.float64 else tensor(array, DType.float32)


def _kind(x: Data) -> DType | type:
    if isinstance(x, bool):
        return DType.bool
    if isinstance(x, int | float):
        return int if isinstance(x, int) else float
    kind: DType = x.dtype
    return kind


@functools.cache
def _promote(kinds: frozenset[DType | type], _floatx: str) -> DType:
    name = dtypes.result_type(*(kind.name if isinstance(kind, DType) else kind for kind in kinds))
    # Keras narrows every result to 32 bits, but an operand has 64 only if they were asked for.
    return _WIDE[name] if name in _WIDE and _WIDE[name] in kinds else DType[name]


def common_dtype(*operands: Operand) -> DType:
    """A Python number counts only by its kind."""
    return _promote(frozenset(map(_kind, operands)), config.floatx())


def operand(x: Data) -> Operand:
    return x if isinstance(x, int | float) else tensor(x)


def promoted(*items: Data) -> list[Array]:
    """Arrays of one dtype."""
    operands = [operand(item) for item in items]
    dtype = common_dtype(*operands)
    return [tensor(item, dtype) for item in operands]


def _beside_number(x: Array, number: float) -> Array:
    if x.dtype in FLOATING:
        return x
    dtype = common_dtype(x, number)
    if dtype in INTEGRAL and not iinfo(dtype).min <= number <= iinfo(dtype).max:
        dtype = DType.int32 if abs(number) < 2**31 and dtype is not DType.uint32 else DType.int64
    return tensor(x, dtype)


def pair(x1: Data, x2: Data) -> tuple[Operand, Operand]:
    """As `promoted`, but a number beside an array stays one, and so becomes part of the kernel."""
    if isinstance(x2, int | float):
        return _beside_number(tensor(x1), x2), x2
    if isinstance(x1, int | float):
        return x1, _beside_number(tensor(x2), x1)
    first, second = tensor(x1), tensor(x2)
    if first.dtype is second.dtype:
        return first, second
    dtype = common_dtype(first, second)
    return tensor(first, dtype), tensor(second, dtype)


def floating_pair(x1: Data, x2: Data) -> tuple[Operand, Operand]:
    first, second = (floating(x) if isinstance(x, Array) else x for x in pair(x1, x2))
    return first, second


def on_floats(op: Callable[[Array], Array]) -> Unary:
    return lambda x: op(floating(x))


def on_tensor(op: Callable[[Array], Array]) -> Unary:
    return lambda x: op(tensor(x))


def ints(given: Any) -> list[int]:
    """A shape, or other whole numbers, from one number or from several."""
    is_array = not isinstance(given, int) and hasattr(given, "tolist")
    return as_ints(given.tolist() if is_array else given)


def axes_of(op: str, axis: Axis, ndim: int) -> list[int]:
    """Counted from the front. None means all."""
    return list(range(ndim)) if axis is None else [from_front(op, one, ndim) for one in ints(axis)]


def require_choice(name: str, given: object, choices: Iterable[object]) -> None:
    if given not in choices:
        raise UsageError(
            f"Invalid value for argument `{name}`. "
            f"Expected one of {', '.join(map(repr, choices))}. Received: {name}={given}"
        )


def refuse_sparse(op: str, sparse: bool) -> None:
    if sparse:
        raise UsageError(f"{op}: Winesap has no sparse tensors; use `sparse=False`")
