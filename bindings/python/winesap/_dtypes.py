"""Element types, their limits and their promotion."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from winesap import _core
from winesap._core import DType
from winesap.errors import DTypeError, UsageError

if TYPE_CHECKING:
    from winesap._array import Array

# A name such as "float32", or anything that NumPy takes for a dtype, does too.
DTypeLike: TypeAlias = DType | str | type | np.dtype[Any]

SIGNED = frozenset({DType.int8, DType.int16, DType.int32, DType.int64})
UNSIGNED = frozenset({DType.uint8, DType.uint16, DType.uint32, DType.uint64})
INTEGRAL = SIGNED | UNSIGNED
FLOATING = frozenset({DType.float16, DType.bfloat16, DType.float32, DType.float64})
_KINDS = {
    "bool": frozenset({DType.bool}),
    "signed integer": SIGNED,
    "unsigned integer": UNSIGNED,
    "integral": INTEGRAL,
    "real floating": FLOATING,
    "complex floating": frozenset[DType](),
    "numeric": INTEGRAL | FLOATING,
}


def as_dtype(dtype: DTypeLike) -> DType:
    if isinstance(dtype, DType):
        return dtype
    if dtype is float:
        return DType.float32
    name = dtype if isinstance(dtype, str) and dtype in DType.__members__ else np.dtype(dtype).name
    if name not in DType.__members__:
        raise DTypeError(f"there is no dtype {name}; there are {', '.join(DType.__members__)}")
    return DType[name]


def _names_same_dtype(self: DType, other: object) -> bool:
    if type(other) is DType or not isinstance(other, str | type | np.dtype):
        return self is other
    if isinstance(other, str):
        return self.name == other
    try:
        return as_dtype(other) is self
    except TypeError:
        return False


# So that `x.dtype == np.float32` and `x.dtype == "float32"` are not simply false.
setattr(DType, "__eq__", _names_same_dtype)  # noqa: B010
# From version 2.4 on, NumPy asks for this where it needs a dtype.
# It is set on each member, as a property of the class would break the generated stubs.
for _dtype in set(DType) - {DType.bfloat16}:
    setattr(_dtype, "__numpy_dtype__", np.dtype(_dtype.name))  # noqa: B010


def dtype_of_number(number: object) -> DType:
    if isinstance(number, bool):
        return DType.bool
    return DType.int64 if isinstance(number, int) else DType.float32


def _dtype_in(source: Array | DTypeLike) -> DType:
    return source.dtype if isinstance(source, _core.Handle) else as_dtype(source)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """The limits of a floating dtype."""
    dtype = _dtype_in(type)
    if dtype not in FLOATING:
        raise DTypeError(f"finfo: {dtype.name} is not a floating dtype")
    if dtype is DType.bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype.name)
    limits = float(info.eps), float(info.max), float(info.min), float(info.smallest_normal)
    return FloatInfo(info.bits, *limits, dtype)


def iinfo(type: Array | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_in(type)
    if dtype not in INTEGRAL:
        raise DTypeError(f"iinfo: {dtype.name} is not an integer dtype")
    info = np.iinfo(dtype.name)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is of a kind such as "integral" or "real floating", or of one of several."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, DType):
        return dtype is kind
    if kind not in _KINDS:
        raise UsageError(f"isdtype: there is no kind {kind!r}; there are {', '.join(_KINDS)}")
    return dtype in _KINDS[kind]


def result_type(*arrays_and_dtypes: Array | DTypeLike | float) -> DType:
    """The dtype that an op on these gives. A Python number counts only by its kind."""
    numbers = [item for item in arrays_and_dtypes if isinstance(item, int | float)]
    dtypes = [_dtype_in(item) for item in arrays_and_dtypes if not isinstance(item, int | float)]
    if not dtypes:
        raise UsageError("result_type: at least one array or dtype is needed")
    dtype = functools.reduce(_core.promote_types, dtypes)
    if dtype not in FLOATING and any(isinstance(number, float) for number in numbers):
        return DType.float32
    if dtype is DType.bool and not all(isinstance(number, bool) for number in numbers):
        return DType.int32
    return dtype


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion, within one kind of number, can turn the first dtype into the second."""
    source, target = _dtype_in(from_), as_dtype(to)
    alike = any({source, target} <= kind for kind in (INTEGRAL, FLOATING, {DType.bool}))
    if not alike or (source is DType.uint64 and target in SIGNED):
        return False
    return not (source in SIGNED and target in UNSIGNED) and result_type(source, target) is target
