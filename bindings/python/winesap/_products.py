"""Matrix products and contractions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap._manipulation import moveaxis
from winesap._shapes import as_ints, from_front
from winesap.errors import ShapeError


def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product. Vectors are allowed, and leading axes broadcast."""
    return _core.matmul(x1, x2)


def matrix_transpose(x: Array, /) -> Array:
    """Swaps the last two axes."""
    return _core.matrix_transpose(x)


def einsum(subscripts: str, /, *operands: Array) -> Array:
    """NumPy's einsum. Operands are multiplied from left to right, each pair as one matmul."""
    return _core.einsum(subscripts, operands)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot product along one axis. The others broadcast."""
    first, second = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if first.shape[-1] != second.shape[-1]:
        raise ShapeError(f"vecdot: {x1.shape} and {x2.shape} differ along axis {axis}")
    return _core.einsum("...i,...i->...", [first, second])


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sums products over the last `axes` of `x1` and the first of `x2`, or over two lists."""
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    summed1 = [from_front("tensordot", axis, x1.ndim) for axis in as_ints(pairs[0])]
    summed2 = [from_front("tensordot", axis, x2.ndim) for axis in as_ints(pairs[1])]
    inner = [x1.shape[axis] for axis in summed1]
    if inner != [x2.shape[axis] for axis in summed2]:
        raise ShapeError(f"tensordot: {x1.shape} and {x2.shape} differ along the axes {axes}")
    first = moveaxis(x1, summed1, range(-len(inner), 0))
    second = moveaxis(x2, summed2, range(len(inner)))
    rows, columns = first.shape[: x1.ndim - len(inner)], second.shape[len(inner) :]
    left = _core.reshape(first, [math.prod(rows), math.prod(inner)])
    right = _core.reshape(second, [math.prod(inner), math.prod(columns)])
    return _core.reshape(left @ right, [*rows, *columns])
