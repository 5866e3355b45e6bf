"""Pooling that keeps its positions, its inverse, and pooling by norms."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap._shapes import Ints, as_ints
from winesap.nn.functional._spatial import _batched


def _window_options(
    stride: Ints | None, padding: Ints, dilation: Ints, ceil_mode: bool
) -> _core.PoolOptions:
    return _core.PoolOptions(
        as_ints(() if stride is None else stride),
        as_ints(padding),
        as_ints(dilation),
        ceil_mode,
        True,
    )


def _with_indices(
    axes: int, input: Array, kernel: Ints, options: _core.PoolOptions
) -> tuple[Array, Array]:
    sizes = as_ints(kernel)
    return (
        _batched("max_pool", axes, input, lambda x: _core.max_pool(x, sizes, options)),
        _batched("max_pool", axes, input, lambda x: _core.max_pool_indices(x, sizes, options)),
    )


def _unpool(
    axes: int,
    input: Array,
    indices: Array,
    kernel: Ints,
    stride: Ints | None,
    padding: Ints,
    size: Sequence[int] | None,
) -> Array:
    if size is None:
        windows = (
            as_ints(x) * axes for x in (kernel, kernel if stride is None else stride, padding)
        )
        lengths = zip(input.shape[-axes:], *windows, strict=False)
        size = [(count - 1) * step + width - 2 * margin for count, width, step, margin in lengths]
    places, spatial = indices if input.ndim > axes + 1 else indices[None], list(size)[-axes:]
    return _batched("max_unpool", axes, input, lambda x: _core.max_unpool(x, places, spatial))


def _lp_pool(
    axes: int, input: Array, norm_type: float, kernel: Ints, options: _core.PoolOptions
) -> Array:
    return _batched(
        "lp_pool", axes, input, lambda x: _core.lp_pool(x, norm_type, as_ints(kernel), options)
    )


def max_pool1d_with_indices(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    """`max_pool1d`, and the row-major position of each result within its channel."""
    return _with_indices(
        1, input, kernel_size, _window_options(stride, padding, dilation, ceil_mode)
    )


def max_unpool1d(
    input: Array,
    indices: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Puts pooled values back at their positions, with zeros between them."""
    return _unpool(1, input, indices, kernel_size, stride, padding, output_size)


def lp_pool1d(
    input: Array,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of the powers in each window."""
    return _lp_pool(1, input, norm_type, kernel_size, _window_options(stride, 0, 1, ceil_mode))


def max_pool2d_with_indices(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    """`max_pool2d`, and the row-major position of each result within its channel."""
    return _with_indices(
        2, input, kernel_size, _window_options(stride, padding, dilation, ceil_mode)
    )


def max_unpool2d(
    input: Array,
    indices: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Puts pooled values back at their positions, with zeros between them."""
    return _unpool(2, input, indices, kernel_size, stride, padding, output_size)


def lp_pool2d(
    input: Array,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of the powers in each window."""
    return _lp_pool(2, input, norm_type, kernel_size, _window_options(stride, 0, 1, ceil_mode))


def max_pool3d_with_indices(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    """`max_pool3d`, and the row-major position of each result within its channel."""
    return _with_indices(
        3, input, kernel_size, _window_options(stride, padding, dilation, ceil_mode)
    )


def max_unpool3d(
    input: Array,
    indices: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Puts pooled values back at their positions, with zeros between them."""
    return _unpool(3, input, indices, kernel_size, stride, padding, output_size)


def lp_pool3d(
    input: Array,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of the powers in each window."""
    return _lp_pool(3, input, norm_type, kernel_size, _window_options(stride, 0, 1, ceil_mode))
