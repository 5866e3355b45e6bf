"""Activations and the softmax, with their gradients."""

from __future__ import annotations

from collections.abc import Callable

from winesap import _core
from winesap._array import Array
from winesap.torch._table.common import backward_of, wide, with_axis
from winesap.torch._table.registry import implement, implement_all


def _gelu(x: Array, approximate: str) -> Array:
    return _core.gelu(x, approximate == "tanh")


_WITH_THE_CORES_GRADIENT: dict[str, Callable[..., Array]] = {
    "gelu": _gelu,
    "glu": _core.glu,
    "hardsigmoid": _core.hardsigmoid,
    "hardswish": _core.hardswish,
    "mish": _core.mish,
    "silu": _core.silu,
    "softplus": _core.softplus,
}
implement_all(_WITH_THE_CORES_GRADIENT)
# Unless it is named in full, PyTorch would take `silu_backward` or `mish_backward` apart.
implement_all(
    {f"{name}_backward.default": backward_of(f) for name, f in _WITH_THE_CORES_GRADIENT.items()}
)

implement_all(
    {
        "relu": _core.relu,
        "leaky_relu": _core.leaky_relu,
        "hardtanh": lambda x, low, high: _core.minimum(_core.maximum(x, low), high),
        "hardtanh_backward": lambda gradient, x, low, high: _core.where(
            (x <= low) | (x >= high), 0, gradient
        ),
        "threshold": lambda x, limit, value: _core.where(x <= limit, value, x),
        "threshold_backward": lambda gradient, x, limit: _core.where(x <= limit, 0, gradient),
        "hardshrink_backward": backward_of(_core.hardshrink),
        "sigmoid_backward": _core.sigmoid_backward,
        "tanh_backward": _core.tanh_backward,
        "_softmax": lambda x, dim, to_float: _core.softmax(wide(with_axis(x)), dim),
        "_log_softmax": lambda x, dim, to_float: _core.log_softmax(wide(with_axis(x)), dim),
    }
)


@implement("_safe_softmax")
def safe_softmax(x: Array, dim: int, dtype: object) -> Array:
    x = wide(with_axis(x))
    return _core.masked_softmax(x, dim % x.ndim)


def _from_result(backward: Callable[[Array, Array, int], Array]) -> Callable[..., Array]:
    return lambda gradient, y, dim, dtype: backward(with_axis(gradient), with_axis(y), dim)


implement_all(
    {
        "_softmax_backward_data": _from_result(_core.softmax_backward),
        "_log_softmax_backward_data": _from_result(_core.log_softmax_backward),
    }
)
