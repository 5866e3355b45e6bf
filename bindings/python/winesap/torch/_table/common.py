"""PyTorch's rules for dtypes and axes, and other helpers of the entries."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap._numbers import Number
from winesap.torch._dtypes import from_torch

Dims = int | Sequence[int] | None

_NARROW = (DType.float16, DType.bfloat16)


def default_float() -> DType:
    return from_torch(torch.get_default_dtype())


def dtype_of(operand: Operand) -> DType:
    if isinstance(operand, Array):
        return operand.dtype
    if isinstance(operand, float):
        return default_float()
    return DType.bool if isinstance(operand, bool) else DType.int64


def _kind(dtype: DType) -> int:
    return 2 if dtype in FLOATING else int(dtype is not DType.bool)


def common_dtype(*operands: Operand) -> DType:
    """Within the highest kind, arrays with axes decide, then those without, and then numbers."""

    def weight(operand: Operand) -> tuple[int, int]:
        return _kind(dtype_of(operand)), min(operand.ndim, 1) if isinstance(operand, Array) else -1

    dtypes = list(map(dtype_of, operands))
    if dtypes.count(dtypes[0]) == len(dtypes):
        return dtypes[0]
    weights = list(map(weight, operands))
    top = max(weights)
    deciding = [dtype for dtype, own in zip(dtypes, weights, strict=True) if own == top]
    return functools.reduce(_core.promote_types, deciding)


def working_dtype(dtype: DType) -> DType:
    return DType.float32 if dtype in _NARROW else dtype


def is_symbolic(value: object) -> bool:
    """Whether it is a size that varies. To read it as a number is to trace for each value."""
    return type(value) is Number


def current(value: Any) -> Any:
    """What a size that varies is in this call, with no guard. Other values stay as they are."""
    return _core.current_size(value) if is_symbolic(value) else value


def as_array(operand: Operand, dtype: DType) -> Array:
    if isinstance(operand, Array):
        return _core.astype(operand, dtype)
    if is_symbolic(operand):
        return _core.astype(ws.asarray(operand, dtype=DType.int64), dtype)
    return _core.full([], operand, dtype)


def wide(x: Array) -> Array:
    """As floats of at least 32 bits."""
    return _core.astype(x, DType.float64 if x.dtype is DType.float64 else DType.float32)


def promoted(*operands: Operand, floating: bool = False) -> list[Array]:
    """The operands in the dtype that PyTorch computes with."""
    dtype = common_dtype(*operands)
    if floating and dtype not in FLOATING:
        dtype = default_float()
    return [as_array(operand, working_dtype(dtype)) for operand in operands]


def promoting(function: Callable[..., Any], floating: bool = False) -> Callable[..., Any]:
    return lambda *operands: function(*promoted(*operands, floating=floating))


def equals(operand: Operand, number: float) -> bool:
    """Whether the operand is known to be this number."""
    return not isinstance(operand, Array) and operand == number


def scaled(x: Array, factor: Operand) -> Array:
    return x if equals(factor, 1) else x * as_array(factor, x.dtype)


def axes_of(x: Array, dim: Dims) -> list[int]:
    """No dims means all. A scalar accepts 0 and -1, and has no axes."""
    dims = [dim] if isinstance(dim, int) else dim
    return sorted(axis % x.ndim for axis in dims or range(x.ndim)) if x.ndim else []


def with_axis(x: Array) -> Array:
    return x if x.ndim else _core.reshape(x, [1])


def with_length(shape: Sequence[int], axis: int, length: int) -> list[int]:
    changed = list(shape)
    changed[axis] = length
    return changed


def positions(x: Array, axis: int) -> Array:
    """0, 1, 2, ... along an axis of `x`, ready to broadcast against it."""
    length = x.shape[axis]
    return _core.reshape(_core.arange(length, DType.int64), with_length([1] * x.ndim, axis, length))


def narrow(x: Array, axis: int, start: int, length: int) -> Array:
    return _core.slice(x, axis, start, start + length, 1)


def pull_back(
    function: Callable[..., Array], inputs: Sequence[Array], gradient: Array
) -> list[Array]:
    """The core's own derivative. Where the forward op is in the same program, the two share."""
    pullback = _core.pullback(lambda sources: [function(*sources)], inputs)
    value = pullback.values()[0]
    return pullback.apply([_core.reshape(_core.astype(gradient, value.dtype), value.shape)])


def backward_of(forward: Callable[..., Array]) -> Callable[..., Array]:
    """The entry that takes a gradient, and then the arguments of `forward`."""

    def backward(gradient: Array, x: Array, *args: Any, **kwargs: Any) -> Array:
        return pull_back(lambda source: forward(source, *args, **kwargs), [x], gradient)[0]

    return backward


def wanted(gradients: Sequence[Array | None], mask: Sequence[bool]) -> tuple[Array | None, ...]:
    return tuple(x if keep else None for x, keep in zip(gradients, mask, strict=True))
