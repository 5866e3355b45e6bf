"""Factors, triangular systems and inverses. A failure is told by `info`, which is 0 if none.

`det` and `solve` are not here. Their gradients expect the factors of the matrix or of its
transpose, by its strides, which an entry does not see.
"""

from __future__ import annotations

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._table.common import positions
from winesap.torch._table.registry import Unsupported, implement
from winesap.torch._table.views import diagonal


def _identity(a: Array) -> Array:
    return ws.eye(*a.shape[-2:], dtype=a.dtype)


def _first_failure(failed: Array) -> Array:
    """Counted from 1."""
    none = failed.shape[-1] + 1
    places = _core.where(failed, positions(failed, -1) + 1, none)
    return (
        _core.min(_core.pad(places, [(0, 0)] * (places.ndim - 1) + [(0, 1)], none), [-1], False)
        % none
    )


def _unchecked(check_errors: bool) -> None:
    if check_errors:
        raise Unsupported("check_errors")


@implement("linalg_lu_factor_ex")
def lu_factor(a: Array, pivot: bool = True, check_errors: bool = False) -> tuple[Array, ...]:
    _unchecked(check_errors)
    if not pivot:
        raise Unsupported("no pivoting")
    factors, pivots, _ = _core.lu_factor(a)
    return factors, pivots + 1, _first_failure(diagonal(factors, 0, -2, -1) == 0)


@implement("linalg_cholesky_ex")
def cholesky(a: Array, upper: bool, check_errors: bool) -> tuple[Array, Array]:
    _unchecked(check_errors)
    lower = _core.cholesky(a.mT if upper else a) if a.size else a
    return lower.mT if upper else lower, _first_failure(~(diagonal(lower, 0, -2, -1) > 0))


@implement("linalg_solve_triangular")
def solve_triangular(a: Array, b: Array, upper: bool, left: bool, unitriangular: bool) -> Array:
    if b.size == 0:
        batch = _core.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return _core.broadcast_to(b, [*batch, *b.shape[-2:]])
    if not left:
        return solve_triangular(a.mT, b.mT, not upper, True, unitriangular).mT
    a = _core.where(_identity(a) != 0, 1, a) if unitriangular else a
    return _core.solve_triangular(a, b, not upper)


def _permutation(pivots: Array, dtype: DType) -> Array:
    """The matrix that makes the swaps of rows."""
    places = positions(pivots, -1)

    def swap(order: Array, row: tuple[Array, Array]) -> tuple[Array, None]:
        step, other = row[0], row[1][..., None] - 1
        moved = _core.where(places == step, other, _core.where(places == other, step, places))
        return _core.take_along_axis(order, moved, -1), None

    rows = _core.reshape(places, [pivots.shape[-1]]), ws.moveaxis(pivots, -1, 0)
    order, _ = ws.scan(swap, _core.broadcast_to(places, pivots.shape), rows)
    return _core.one_hot(order, pivots.shape[-1], dtype)


@implement("linalg_lu_solve")
def lu_solve(factors: Array, pivots: Array, b: Array, left: bool, adjoint: bool) -> Array:
    if not left:
        return lu_solve(factors, pivots, b.mT, True, not adjoint).mT
    swaps = _permutation(pivots, b.dtype)
    if adjoint:
        half = solve_triangular(factors.mT, b, False, True, False)
        return swaps.mT @ solve_triangular(factors.mT, half, True, True, True)
    half = solve_triangular(factors, swaps @ b, False, True, True)
    return solve_triangular(factors, half, True, True, False)


@implement("linalg_inv_ex")
def inverse(a: Array, check_errors: bool) -> tuple[Array, Array]:
    if a.size == 0:
        return a, _core.full(a.shape[:-2], 0, DType.int32)
    info = lu_factor(a, True, check_errors)[2]
    return _core.solve(a, _core.broadcast_to(_identity(a), a.shape)), info
