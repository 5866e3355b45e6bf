"""Initializers, as in `torch.nn.init`. Each fills a floating array in place and returns it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from winesap import _core
from winesap._array import Array, Variable
from winesap._views import writes_in_place
from winesap.errors import UsageError

__all__ = [
    "calculate_gain",
    "constant_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

Filled = TypeVar("Filled", bound=Array)


def _fill(tensor: Filled, fill: Callable[..., None], *arguments: object) -> Filled:
    variable = Variable(tensor)
    fill(variable, *arguments)
    tensor._assign(variable)
    return tensor


def _fan(mode: str) -> _core.Fan:
    if mode not in _core.Fan.__members__:
        raise UsageError(f"init: the mode is 'fan_in' or 'fan_out', not {mode!r}")
    return _core.Fan[mode]


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps the variance through a nonlinearity."""
    return _core.calculate_gain(nonlinearity, param)


@writes_in_place
def constant_(tensor: Filled, val: float) -> Filled:
    """`val` everywhere."""
    return _fill(tensor, _core.init_constant, val)


@writes_in_place
def zeros_(tensor: Filled) -> Filled:
    """Zeros."""
    return constant_(tensor, 0)


@writes_in_place
def ones_(tensor: Filled) -> Filled:
    """Ones."""
    return constant_(tensor, 1)


@writes_in_place
def eye_(tensor: Filled) -> Filled:
    """Ones on the diagonal of a matrix."""
    return _fill(tensor, _core.init_eye)


@writes_in_place
def uniform_(tensor: Filled, a: float = 0.0, b: float = 1.0) -> Filled:
    """Uniform values from `a` up to `b`."""
    return _fill(tensor, _core.init_uniform, a, b)


@writes_in_place
def normal_(tensor: Filled, mean: float = 0.0, std: float = 1.0) -> Filled:
    """Gaussian values."""
    return _fill(tensor, _core.init_normal, mean, std)


@writes_in_place
def trunc_normal_(
    tensor: Filled, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Filled:
    """Gaussian values from `a` to `b`, which are absolute and not in deviations."""
    return _fill(tensor, _core.init_trunc_normal, mean, std, a, b)


@writes_in_place
def xavier_uniform_(tensor: Filled, gain: float = 1.0) -> Filled:
    """Uniform values of deviation gain * sqrt(2 / (fan in + fan out))."""
    return _fill(tensor, _core.init_xavier_uniform, gain)


@writes_in_place
def xavier_normal_(tensor: Filled, gain: float = 1.0) -> Filled:
    """Gaussian values of deviation gain * sqrt(2 / (fan in + fan out))."""
    return _fill(tensor, _core.init_xavier_normal, gain)


@writes_in_place
def kaiming_uniform_(
    tensor: Filled, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Filled:
    """Uniform values of deviation gain / sqrt(fan). `a` is the slope of a leaky ReLU."""
    return _fill(tensor, _core.init_kaiming_uniform, a, _fan(mode), nonlinearity)


@writes_in_place
def kaiming_normal_(
    tensor: Filled, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Filled:
    """Gaussian values of deviation gain / sqrt(fan). `a` is the slope of a leaky ReLU."""
    return _fill(tensor, _core.init_kaiming_normal, a, _fan(mode), nonlinearity)


@writes_in_place
def orthogonal_(tensor: Filled, gain: float = 1.0) -> Filled:
    """Orthonormal rows or columns, whichever are fewer, with the later axes taken as one."""
    return _fill(tensor, _core.init_orthogonal, gain)
