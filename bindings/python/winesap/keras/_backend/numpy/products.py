"""Matrix products and their relatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._manipulation import flatten_unless
from winesap.errors import ShapeError
from winesap.keras._backend.operands import Data, floating, promoted, require_choice, tensor


def _contract(op: Callable[..., Array], arrays: list[Array]) -> Array:
    if arrays[0].dtype is not DType.bool:
        return op(*arrays)
    return op(*(tensor(array, DType.int32) for array in arrays)) != 0


def _accumulating(*operands: Data) -> list[Array]:
    """Products of int8 are summed in int32, which quantized layers rely on."""
    arrays = [tensor(operand) for operand in operands]
    if all(array.dtype is DType.int8 for array in arrays):
        return [tensor(array, DType.int32) for array in arrays]
    return promoted(*arrays)


def matmul(x1: Data, x2: Data) -> Array:
    return _contract(_core.matmul, _accumulating(x1, x2))


def einsum(subscripts: str, *operands: Data, **kwargs: Any) -> Array:
    arrays = _accumulating(*operands)
    return tensor(
        _contract(lambda *factors: _core.einsum(subscripts, factors), arrays), arrays[0].dtype
    )


def tensordot(x1: Data, x2: Data, axes: Any = 2) -> Array:
    return _contract(lambda a, b: ws.tensordot(a, b, axes=axes), promoted(x1, x2))


def dot(x1: Data, x2: Data) -> Array:
    first, second = promoted(x1, x2)
    summed = ([-1], [max(second.ndim - 2, 0)]) if first.ndim and second.ndim else 0
    return tensordot(first, second, summed)


def inner(x1: Data, x2: Data) -> Array:
    first, second = promoted(x1, x2)
    return tensordot(first, second, ([-1], [-1]) if first.ndim and second.ndim else 0)


def vdot(x1: Data, x2: Data) -> Array:
    first, second = (flatten_unless(None, x) for x in promoted(x1, x2))
    return tensordot(first, second, 1)


def outer(x1: Data, x2: Data) -> Array:
    first, second = promoted(x1, x2)
    return _contract(_core.multiply, [first.reshape(first.size, 1), second.reshape(second.size)])


def kron(x1: Data, x2: Data) -> Array:
    first, second = promoted(x1, x2)
    rank = max(first.ndim, second.ndim)
    blocks, within = ([1] * (rank - x.ndim) + list(x.shape) for x in (first, second))
    factors = [
        first.reshape(*((length, 1) for length in blocks)),
        second.reshape(*((1, length) for length in within)),
    ]
    shape = [count * length for count, length in zip(blocks, within, strict=True)]
    return _contract(_core.multiply, factors).reshape(shape)


def cross(
    x1: Data, x2: Data, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    first, second = promoted(x1, x2)
    a, b = ws.unstack(first, axis=axisa), ws.unstack(second, axis=axisb)
    if not {len(a), len(b)} <= {2, 3}:
        raise ShapeError(f"cross: vectors must have 2 or 3 elements, not {len(a)} and {len(b)}")
    upright = a[0] * b[1] - a[1] * b[0]
    if len(a) == len(b) == 2:
        return upright
    a, b = ((*vector, ws.zeros_like(vector[0])) for vector in (a, b))
    return _core.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], upright], axisc)


def correlate(x1: Data, x2: Data, mode: str = "valid") -> Array:
    require_choice("mode", mode, ("valid", "same", "full"))
    signal, pattern = map(floating, promoted(x1, x2))
    if signal.ndim != 1 or pattern.ndim != 1:
        raise ShapeError(f"correlate: {signal.shape} and {pattern.shape} must both be vectors")
    if signal.size < pattern.size:
        return ws.flip(correlate(pattern, signal, mode))
    reach = pattern.size - 1
    widths = {"valid": (0, 0), "same": (reach - reach // 2, reach // 2), "full": (reach, reach)}
    return _core.sliding_windows(_core.pad(signal, [widths[mode]], 0), 0, reach + 1, 1, 1) @ pattern


def slogdet(x: Data) -> tuple[Array, Array]:
    return _core.slogdet(floating(x))
