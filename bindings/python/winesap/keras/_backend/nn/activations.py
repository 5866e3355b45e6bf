"""Activations, under Keras's names and with its defaults."""

from __future__ import annotations

import math
from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap.errors import ShapeError
from winesap.keras._backend.operands import (
    Axis,
    Data,
    axes_of,
    floating,
    on_floats,
    on_tensor,
    tensor,
)

relu = on_tensor(_core.relu)
relu6 = on_tensor(_core.relu6)
sigmoid = on_floats(_core.sigmoid)
log_sigmoid = on_floats(_core.logsigmoid)
hard_sigmoid = on_floats(_core.hardsigmoid)
sparse_sigmoid = on_floats(lambda x: _core.clip(x / 2 + 0.5, 0, 1))
tanh = on_floats(_core.tanh)
tanh_shrink = on_floats(_core.tanhshrink)
hard_tanh = on_floats(lambda x: _core.hardtanh(x, -1, 1))
softplus = on_floats(lambda x: _core.softplus(x, 1, math.inf))
sparse_plus = on_floats(lambda x: _core.where(x < 1, _core.square(_core.relu(x + 1)) / 4, x))
softsign = on_floats(_core.softsign)
silu = on_floats(_core.silu)
hard_silu = on_floats(_core.hardswish)
selu = on_floats(_core.selu)


def soft_shrink(x: Data, threshold: float = 0.5) -> Array:
    return _core.softshrink(floating(x), threshold)


def hard_shrink(x: Data, threshold: float = 0.5) -> Array:
    return _core.hardshrink(floating(x), threshold)


def threshold(x: Data, threshold: float, default_value: float) -> Array:
    return _core.threshold(floating(x), threshold, default_value)


def squareplus(x: Data, b: Data = 4) -> Array:
    array = floating(x)
    return (array + _core.sqrt(_core.square(array) + tensor(b, array.dtype))) / 2


def leaky_relu(x: Data, negative_slope: Data = 0.2) -> Array:
    array = floating(x)
    if isinstance(negative_slope, int | float):
        return _core.leaky_relu(array, negative_slope)
    return _core.where(array > 0, array, array * tensor(negative_slope, array.dtype))


def elu(x: Data, alpha: float = 1.0) -> Array:
    return _core.elu(floating(x), alpha)


def celu(x: Data, alpha: float = 1.0) -> Array:
    return _core.celu(floating(x), alpha)


def gelu(x: Data, approximate: bool = True) -> Array:
    return _core.gelu(floating(x), bool(approximate))


def glu(x: Data, axis: int = -1) -> Array:
    array = floating(x)
    if array.shape[axis] % 2:
        raise ShapeError(
            f"glu: the axis size must be divisible by 2, in axis {axis} of {array.shape}"
        )
    return _core.glu(array, axis)


def _jointly(op: Callable[[Array, int], Array], x: Data, axis: Axis) -> Array:
    """Applies an op on one axis to several, as if they were one."""
    array = floating(x)
    axes = axes_of(op.__name__, axis, array.ndim)
    if len(axes) == 1:
        return op(array, axes[0])
    last = range(array.ndim - len(axes), array.ndim)
    moved = ws.moveaxis(array, axes, last)
    rows = moved.reshape(moved.shape[: last.start], math.prod(moved.shape[last.start :]))
    return ws.moveaxis(op(rows, -1).reshape(moved.shape), last, axes)


def softmax(x: Data, axis: Axis = -1) -> Array:
    return _jointly(_core.softmax, x, axis)


def log_softmax(x: Data, axis: Axis = -1) -> Array:
    return _jointly(_core.log_softmax, x, axis)


def sparsemax(x: Data, axis: Axis = -1) -> Array:
    return _jointly(_core.sparsemax, x, axis)
