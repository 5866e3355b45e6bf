"""New arrays: constants, ranges, diagonals and window functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._dtypes import FLOATING, INTEGRAL
from winesap._numbers import is_traced
from winesap.errors import DTypeError, ShapeError
from winesap.keras._backend.core._tensors import whole
from winesap.keras._backend.operands import (
    Data,
    DTypeName,
    Unary,
    common_dtype,
    dtype_named,
    floatx,
    ints,
    operand,
    promoted,
    tensor,
    widened,
)


def array(x: Data, dtype: DTypeName = None) -> Array:
    return +tensor(x, dtype)


def copy(x: Data) -> Array:
    return +tensor(x)


def view(x: Data, dtype: DTypeName = None) -> Array:
    return copy(x) if dtype is None else _core.bitcast(tensor(x), dtype_named(dtype))


def full(shape: Any, fill_value: Data, dtype: DTypeName = None) -> Array:
    if isinstance(fill_value, int | float) and not is_traced(fill_value):
        return _core.full(ints(shape), fill_value, dtype_named(dtype))
    return _core.broadcast_to(tensor(fill_value, dtype_named(dtype)), ints(shape))


def full_like(x: Data, fill_value: Data, dtype: DTypeName = None) -> Array:
    model = tensor(x)
    return full(model.shape, fill_value, dtype or model.dtype)


def zeros(shape: Any, dtype: DTypeName = None) -> Array:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: DTypeName = None) -> Array:
    return full(shape, 1, dtype)


def zeros_like(x: Data, dtype: DTypeName = None) -> Array:
    return full_like(x, 0, dtype)


def ones_like(x: Data, dtype: DTypeName = None) -> Array:
    return full_like(x, 1, dtype)


empty = zeros
empty_like = zeros_like


def arange(start: Data, stop: Data = None, step: Data = None, dtype: DTypeName = None) -> Array:
    given = [None if bound is None else operand(bound) for bound in (start, stop, step)]
    usual = common_dtype(*(bound for bound in given if bound is not None))
    start, stop, step = (bound.item() if isinstance(bound, Array) else bound for bound in given)
    return ws.arange(start, stop, 1 if step is None else step, dtype=dtype_named(dtype or usual))


def _spaced(start: Data, stop: Data, num: int, endpoint: bool, axis: int) -> tuple[Array, Array]:
    """The values and their step, in at least 32 bits."""
    if num < 0:
        raise ShapeError(f"`num` must be a non-negative integer. Received: num={num}")
    first, last = ws.broadcast_arrays(*map(widened, promoted(start, stop)))
    intervals = num - 1 if endpoint else num
    step = (last - first) / (intervals if intervals > 0 else math.nan)
    return ws.moveaxis(_core.linspace(first, last, num, intervals, first.dtype), 0, axis), step


def _range_dtype(dtype: DTypeName, *bounds: Data) -> DType:
    return dtype_named(dtype or common_dtype(*map(operand, bounds), 0.0))


def linspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeName = None,
    axis: int = 0,
) -> Array | tuple[Array, Array]:
    values, step = _spaced(start, stop, whole(num), endpoint, axis)
    wanted = _range_dtype(dtype, start, stop)
    values = tensor(_core.floor(values) if wanted in INTEGRAL else values, wanted)
    return (values, step) if retstep else values


def logspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: DTypeName = None,
    axis: int = 0,
) -> Array:
    exponents, _ = _spaced(start, stop, whole(num), endpoint, axis)
    return tensor(_core.pow(operand(base), exponents), _range_dtype(dtype, start, stop))


def geomspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeName = None,
    axis: int = 0,
) -> Array:
    first, last = ws.broadcast_arrays(*map(widened, promoted(start, stop)))
    shares, _ = _spaced(ws.zeros_like(first), 1, whole(num), endpoint, 0)
    values = _core.where(shares == 1, last, first * (last / first) ** shares)
    return tensor(ws.moveaxis(values, 0, axis), _range_dtype(dtype, start, stop))


def _matrix_size(op: str, rows: Any, columns: Any) -> list[int]:
    try:
        return ints([rows, rows if columns is None else columns])
    except TypeError:
        raise DTypeError(f"{op}: the sizes must be integers, and are {rows}, {columns}") from None


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeName = None) -> Array:
    return ws.eye(*_matrix_size("eye", N, M), k=k, dtype=dtype_named(dtype))


def identity(n: int, dtype: DTypeName = None) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeName = None) -> Array:
    return ws.tril(ones(_matrix_size("tri", N, M), dtype), k=k)


def tril(x: Data, k: int = 0) -> Array:
    return ws.tril(tensor(x), k=k)


def triu(x: Data, k: int = 0) -> Array:
    return ws.triu(tensor(x), k=k)


def meshgrid(*x: Data, indexing: str = "xy") -> list[Array]:
    return ws.meshgrid(*map(tensor, x), indexing=indexing)


def vander(x: Data, N: int | None = None, increasing: bool = False) -> Array:
    bases = tensor(x)
    if bases.ndim != 1:
        raise ShapeError(f"vander: the input must be a vector, and is {bases.shape}")
    dtype = bases.dtype if bases.dtype in FLOATING | INTEGRAL else DType.int32
    exponents = _core.arange(bases.size if N is None else N, dtype)
    return _core.expand_dims(bases, 1) ** (exponents if increasing else ws.flip(exponents))


def _window(table: Callable[[int], Any]) -> Unary:
    """A window depends on its length alone, so it is a table of constants."""
    return lambda x: tensor(table(int(x)), floatx())


bartlett = _window(np.bartlett)
blackman = _window(np.blackman)
hamming = _window(np.hamming)
hanning = _window(np.hanning)


def kaiser(x: Data, beta: float) -> Array:
    return tensor(np.kaiser(int(x), float(beta)), floatx())
