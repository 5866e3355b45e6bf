"""The back end's half of `keras.ops.linalg`.

Elimination runs on the device. QR, the SVD and eigenvalues come from NumPy on the host.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras.src import tree

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap.errors import DTypeError, ShapeError, UsageError
from winesap.keras._backend.operands import (
    Axis,
    Data,
    axes_of,
    floating,
    on_floats,
    promoted,
    require_choice,
    tensor,
    widened,
)

det = on_floats(_core.det)


@functools.cache
def _log_once(op: str) -> None:
    _core.log_info(f"keras.ops.{op} runs in NumPy on the host, and waits for the device")


def _on_host(op: str, x: Data, decompose: Callable[[Any], Sequence[Any]]) -> list[Array]:
    matrices = widened(x)
    if matrices._traced:
        raise UsageError(
            f"{op} runs on the host, so a compiled step cannot hold it; "
            "compile the model with `run_eagerly=True`"
        )
    _log_once(op)
    parts = decompose(_core.stop_gradient(matrices).numpy().astype(np.float64))
    results = [ws.asarray(part, dtype=matrices.dtype, device=matrices.device) for part in parts]

    def refuse(_gradients: Sequence[Array]) -> list[Array]:
        raise UsageError(f"{op} has no gradient here; put `stop_gradient` around its input")

    return _core.custom_vjp([matrices], results, refuse) if _core.in_gradient() else results


def qr(x: Data, mode: str = "reduced") -> tuple[Array, ...]:
    if mode not in ("reduced", "complete"):
        raise UsageError(
            f"`mode` argument value not supported: {mode!r}. "
            "Expected one of {'reduced', 'complete'}."
        )
    decompose: Callable[..., Sequence[Any]] = np.linalg.qr
    return tuple(_on_host("qr", x, lambda a: decompose(a, mode)))


def svd(x: Data, full_matrices: bool = True, compute_uv: bool = True) -> Array | tuple[Array, ...]:
    if not compute_uv:
        return _singular_values(x)
    return tuple(_on_host("svd", x, lambda a: np.linalg.svd(a, full_matrices)))


def _singular_values(x: Data) -> Array:
    return _on_host("svd", x, lambda a: [np.linalg.svd(a, compute_uv=False)])[0]


def eigh(x: Data) -> tuple[Array, ...]:
    return tuple(_on_host("eigh", x, np.linalg.eigh))


def eig(x: Data) -> tuple[Array, ...]:
    def real_only(a: Any) -> list[Any]:
        parts = np.linalg.eig(a)
        if np.any(np.imag(parts[0])):
            raise DTypeError("eig: some eigenvalues are complex, and Winesap has no complex dtype")
        return [np.real(part) for part in parts]

    return tuple(_on_host("eig", x, real_only))


def _matrices(x: Data) -> Array:
    array = widened(x)
    if array.ndim < 2:
        raise ShapeError(f"Expected input to have rank >= 2, and its shape is {array.shape}")
    return array


def _rounding_level(a: Array) -> float:
    """The share of the largest singular value below which the others are noise."""
    return max(a.shape[-2:]) * ws.finfo(a).eps


def matrix_rank(x: Data, tol: Data = None) -> Array:
    a = _matrices(x)
    values = _singular_values(a)
    limit = values[..., :1] * _rounding_level(a) if tol is None else widened(tol)[..., None]
    return _core.sum(values > limit, [-1], False)


def pinv(x: Data, rcond: float | None = None) -> Array:
    a = _matrices(x)
    left, values, right = svd(a, full_matrices=False)
    counts = values > values[..., :1] * (10 * _rounding_level(a) if rcond is None else rcond)
    return right.mT @ (_core.where(counts, 1 / values, 0)[..., None] * left.mT)


def lstsq(a: Data, b: Data, rcond: float | None = None) -> Array:
    matrix = _matrices(a)
    return pinv(matrix, _rounding_level(matrix) if rcond is None else rcond) @ widened(b)


def lu_factor(x: Data) -> tuple[Array, Array]:
    factors, pivots, _ = _core.lu_factor(tensor(x))
    return factors, pivots


def cholesky(a: Data, upper: bool = False) -> Array:
    matrices = _matrices(a)
    lower = _core.cholesky((matrices + matrices.mT) / 2)
    if not lower._traced and ws.any(_core.isnan(lower)):
        raise UsageError("Cholesky decomposition failed: the matrix is not positive definite")
    return lower.mT if upper else lower


def _identity_like(a: Array) -> Array:
    return ws.eye(a.shape[-1], dtype=a.dtype, device=a.device)


def cholesky_inverse(a: Data, upper: bool = False) -> Array:
    lower = _matrices(a).mT if upper else _matrices(a)
    inverse = _core.solve_triangular(lower, _identity_like(lower), True)
    return inverse.mT @ inverse


def inv(a: Data) -> Array:
    matrices = _matrices(a)
    return _core.solve(matrices, _identity_like(matrices))


def matrix_power(a: Data, n: int) -> Array:
    square = inv(a) if n < 0 else tensor(a)
    result = _core.broadcast_to(_identity_like(square), square.shape)
    for bit in f"{abs(n):b}":
        result = result @ result @ square if bit == "1" else result @ result
    return result


def _solve_with(solver: Callable[[Array, Array], Array], a: Data, b: Data) -> Array:
    matrices, sides = promoted(a, b)
    if sides.ndim in (1, matrices.ndim - 1):
        return _core.squeeze(solver(matrices, _core.expand_dims(sides, -1)), -1)
    return solver(matrices, sides)


def solve(a: Data, b: Data) -> Array:
    return _solve_with(_core.solve, a, b)


def solve_triangular(a: Data, b: Data, lower: bool = False) -> Array:
    return _solve_with(lambda matrices, sides: _core.solve_triangular(matrices, sides, lower), a, b)


def _vector_norm(x: Array, order: Any, axes: list[int]) -> Array:
    if isinstance(order, str):
        raise UsageError(f"Invalid order {order!r} for a vector norm; give a number")
    return _core.vector_norm(x, 2 if order is None else order, axes, True)


def _matrix_norm(x: Array, order: Any, axes: list[int]) -> Array:
    require_choice("ord", order, (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    if order in (None, "fro"):
        return _vector_norm(x, 2, axes)
    reduce = _core.sum if order == "nuc" else _core.max if order > 0 else _core.min
    if order in ("nuc", 2, -2):
        values = _singular_values(ws.moveaxis(x, axes, (-2, -1)))
        return ws.moveaxis(reduce(values, [-1], True)[..., None], (-2, -1), axes)
    summed, compared = axes if order in (1, -1) else axes[::-1]
    return reduce(_core.sum(_core.abs(x), [summed], True), [compared], True)


def norm(x: Data, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Array:
    array = floating(x)
    axes = axes_of("norm", axis, array.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        found = _vector_norm(widened(array), ord, axes)
    elif len(axes) == 2:
        found = _matrix_norm(widened(array), ord, axes)
    else:
        raise ShapeError(f"norm: Invalid axis values {axes}; a norm is over one axis or two")
    return tensor(found if keepdims else ws.squeeze(found, axes), array.dtype)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """The pullback is linear, so its own pullback pushes the tangents forward."""
    arguments, directions = (tree.map_structure(floating, tuple(x)) for x in (primals, tangents))
    aux = []

    def pull_back_to_arguments(cotangent: Any) -> Any:
        return ws.vjp(fun, *arguments, has_aux=has_aux)[1](cotangent)

    result = fun(*arguments)
    if has_aux:
        result, *aux = result
    _, push_forward = ws.vjp(pull_back_to_arguments, ws.tree_map(ws.zeros_like, result))
    return result, push_forward(directions)[0], *aux
