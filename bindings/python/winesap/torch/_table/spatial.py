"""Convolution, pooling, resizing and padding with a tensor's own elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import Border, Interpolation, PoolOptions, ResizeFilter
from winesap._dtypes import FLOATING
from winesap.torch._table.common import backward_of, pull_back, wanted
from winesap.torch._table.registry import Unsupported, implement, implement_all
from winesap.torch._table.views import crop, pairs_of

Ints = Sequence[int]


@implement("convolution convolution_overrideable _convolution.default")
def convolution(x: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    stride, padding, dilation, transposed, output_padding, groups = options[:6]
    attributes = _core.ConvOptions(stride, padding, dilation, groups)
    if not transposed:
        return _core.conv(x, weight, bias, attributes)
    if max(output_padding) < min(stride):
        return _core.conv_transpose(x, weight, bias, attributes, output_padding)
    # With a dilation, the output padding may reach a whole stride, which is one more input.
    steps = [stride[axis % len(stride)] for axis in range(x.ndim - 2)]
    parts = [divmod(output_padding[i % len(output_padding)], n) for i, n in enumerate(steps)]
    x = _core.pad(x, [(0, 0), (0, 0), *((0, whole) for whole, _ in parts)], 0)
    return _core.conv_transpose(x, weight, bias, attributes, [rest for _, rest in parts])


@implement("convolution_backward")
def convolution_backward(
    gradient: Array, x: Array, weight: Array, bias_shape: Ints | None, *options: Any
) -> tuple[Array | None, ...]:
    bias = _core.full([gradient.shape[1]], 0, gradient.dtype)
    gradients = pull_back(lambda *given: convolution(*given, *options), [x, weight, bias], gradient)
    return wanted(gradients, options[-1])


def _batched(axes: int, function: Callable[..., Array]) -> Callable[..., Array]:
    """Lets a function of [batch, channels, space...] take a single sample too."""

    def entry(x: Array, *args: Any) -> Array:
        if x.ndim == axes + 2:
            return function(x, *args)
        return _core.squeeze(function(_core.expand_dims(x, 0), *args), 0)

    return entry


def _windowed(function: Callable[[Array, Ints, PoolOptions], Array]) -> Callable[..., Array]:
    return lambda x, size, stride, padding, dilation, ceil: function(
        x, size, PoolOptions(stride, padding, dilation, ceil, True)
    )


def _average(
    x: Array, size: Ints, stride: Ints, padding: Ints, ceil: bool, pads: bool, divisor: int | None
) -> Array:
    options = PoolOptions(stride, padding, [1], ceil, pads)
    if divisor is None:
        return _core.avg_pool(x, size, options)
    return _core.sum_pool(x, size, options) / divisor


def _add_pooling(axes: int) -> None:
    largest = _batched(axes, _windowed(_core.max_pool))
    places = _batched(axes, _windowed(_core.max_pool_indices))
    average = _batched(axes, _average)
    adaptive = _batched(axes, _core.adaptive_avg_pool)
    adaptive_largest = _batched(axes, _core.adaptive_max_pool)
    adaptive_places = _batched(axes, _core.places_of_adaptive_maxima)

    def unpool(gradient: Array, x: Array, indices: Array) -> Array:
        rows = [*x.shape[:-axes], -1]
        blank, indices, gradient = (
            _core.reshape(part, rows) for part in (_core.full_like(x, 0), indices, gradient)
        )
        return _core.reshape(_core.scatter_add(blank, indices, gradient, -1), x.shape)

    implement_all(
        {
            f"max_pool{axes}d_with_indices": lambda *args: (largest(*args), places(*args)),
            f"avg_pool{axes}d": average,
            f"avg_pool{axes}d_backward": backward_of(average),
            f"_adaptive_avg_pool{axes}d": adaptive,
            f"_adaptive_avg_pool{axes}d_backward": lambda gradient, x: backward_of(adaptive)(
                gradient, x, gradient.shape[-axes:]
            ),
            f"adaptive_max_pool{axes}d": lambda *args: (
                adaptive_largest(*args),
                adaptive_places(*args),
            ),
            f"adaptive_max_pool{axes}d_backward": unpool,
        }
    )
    implement(f"max_pool{axes}d_with_indices_backward", ignores=(7,))(
        lambda *args: backward_of(largest)(*args[:7])
    )


def _add_resizing(name: str, mode: Interpolation | ResizeFilter) -> None:
    blends = mode not in (Interpolation.nearest, Interpolation.nearest_exact)
    run: Callable[..., Array] = _core.interpolate
    if isinstance(mode, ResizeFilter):
        run = _core.resize_antialiased

    def resize(x: Array, size: Ints, *options: Any) -> Array:
        if blends and x.dtype not in FLOATING:
            raise Unsupported("only the CPU blends integers, in a fixed point of its own")
        aligned, *scales = options if blends else (False, *options)
        if not any(scales):
            return run(x, size, mode, aligned, [])
        # An axis that keeps its length is copied, whatever its scale.
        ratios = [
            1.0 if new == old else scale or new / old
            for scale, new, old in zip(scales, size, x.shape[2:], strict=True)
        ]
        return run(x, size, mode, aligned, ratios)

    def backward(gradient: Array, size: Ints, shape: Ints, *options: Any) -> Array:
        return backward_of(resize)(gradient, _core.full(shape, 0, gradient.dtype), size, *options)

    implement_all({f"{name}.default": resize, f"{name}_backward.default": backward})


def _add_padding(name: str, border: Border) -> None:
    def pad(x: Array, widths: Ints) -> Array:
        pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + pairs_of(widths)
        sides = zip(widths, (n for n in x.shape[::-1] for _ in range(2)), strict=False)
        if border is Border.reflect and any(width >= length for width, length in sides):
            raise ValueError("a reflected padding must be shorter than its axis")
        grown = [(max(before, 0), max(after, 0)) for before, after in pairs]
        return crop(_core.pad_border(x, grown, border), pairs)

    implement_all({name: pad, f"{name}_backward": backward_of(pad)})


for _axes, _linear in enumerate(("linear", "bilinear", "trilinear"), 1):
    _add_pooling(_axes)
    _add_resizing(f"upsample_nearest{_axes}d", Interpolation.nearest)
    _add_resizing(f"_upsample_nearest_exact{_axes}d", Interpolation.nearest_exact)
    _add_resizing(f"upsample_{_linear}{_axes}d", Interpolation.linear)
    _add_padding(f"reflection_pad{_axes}d", Border.reflect)
    _add_padding(f"replication_pad{_axes}d", Border.replicate)
_add_resizing("upsample_bicubic2d", Interpolation.cubic)
_add_resizing("_upsample_bilinear2d_aa", ResizeFilter.triangle)
_add_resizing("_upsample_bicubic2d_aa", ResizeFilter.catmull_rom)
_add_resizing("_upsample_lanczos2d_aa", ResizeFilter.lanczos3)
