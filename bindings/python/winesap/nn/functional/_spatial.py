"""Convolution, pooling, resizing and padding of [batch, channels, space...]."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from winesap import _core
from winesap._array import Array
from winesap._shapes import Ints, as_ints
from winesap.errors import ShapeError, UsageError

_INTERPOLATIONS = {
    "nearest": _core.Interpolation.nearest,
    "nearest-exact": _core.Interpolation.nearest_exact,
    "linear": _core.Interpolation.linear,
    "bilinear": _core.Interpolation.linear,
    "trilinear": _core.Interpolation.linear,
    "bicubic": _core.Interpolation.cubic,
}
_FILTERS = {
    **dict.fromkeys(("linear", "bilinear", "trilinear"), _core.ResizeFilter.triangle),
    "bicubic": _core.ResizeFilter.catmull_rom,
}


def _batched(op: str, axes: int, input: Array, run: Callable[[Array], Array]) -> Array:
    """Runs on a batch of one if `input` has no batch axis."""
    if input.ndim == axes + 1:
        return _core.squeeze(run(_core.expand_dims(input, 0)), 0)
    if input.ndim != axes + 2:
        needed = f"[batch, channels] and {axes} more axes"
        raise ShapeError(f"{op}{axes}d: the input is {input.shape}, but must be {needed}")
    return run(input)


def same_padding(kernel: Sequence[int], stride: Ints, dilation: Ints) -> list[int]:
    """The widths, as `pad` takes them, that keep the lengths of the spatial axes."""
    if set(as_ints(stride)) != {1}:
        raise UsageError("conv: padding='same' needs a stride of 1")
    gaps = as_ints(dilation) * len(kernel)
    reaches = [(size - 1) * gap for size, gap in zip(kernel, gaps, strict=False)]
    return [width for reach in reversed(reaches) for width in (reach // 2, reach - reach // 2)]


def _conv(
    axes: int,
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> Array:
    if isinstance(padding, str):
        if padding not in ("same", "valid"):
            raise UsageError(f"conv: the padding is 'same', 'valid' or numbers, not {padding!r}")
        if padding == "same":
            input = pad(input, same_padding(weight.shape[2:], stride, dilation))
        padding = 0
    options = _core.ConvOptions(as_ints(stride), as_ints(padding), as_ints(dilation), groups)
    return _batched("conv", axes, input, lambda x: _core.conv(x, weight, bias, options))


def _conv_transpose(
    axes: int,
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: int,
    dilation: Ints,
) -> Array:
    options = _core.ConvOptions(as_ints(stride), as_ints(padding), as_ints(dilation), groups)
    extra = as_ints(output_padding)
    return _batched(
        "conv_transpose",
        axes,
        input,
        lambda x: _core.conv_transpose(x, weight, bias, options, extra),
    )


def _max_pool(
    axes: int,
    input: Array,
    kernel: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Array:
    options = _core.PoolOptions(
        as_ints(() if stride is None else stride),
        as_ints(padding),
        as_ints(dilation),
        ceil_mode,
        True,
    )
    return _batched("max_pool", axes, input, lambda x: _core.max_pool(x, as_ints(kernel), options))


def _avg_pool(
    axes: int,
    input: Array,
    kernel: Ints,
    stride: Ints | None,
    padding: Ints,
    ceil_mode: bool,
    with_pad: bool,
) -> Array:
    options = _core.PoolOptions(
        as_ints(() if stride is None else stride), as_ints(padding), [1], ceil_mode, with_pad
    )
    return _batched("avg_pool", axes, input, lambda x: _core.avg_pool(x, as_ints(kernel), options))


def _adaptive(
    pool: Callable[[Array, list[int]], Array],
    axes: int,
    input: Array,
    size: int | Sequence[int | None],
) -> Array:
    given = [size] if isinstance(size, int) else size
    lengths = [input.shape[i - len(given)] if one is None else one for i, one in enumerate(given)]
    return _batched("adaptive_pool", axes, input, lambda x: pool(x, lengths))


def conv1d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlates with a weight of [out channels, channels / groups, length]."""
    return _conv(1, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Array:
    """The transpose of `conv1d`, with a weight of [channels, out channels / groups, ...]."""
    return _conv_transpose(
        1, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def max_pool1d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Array:
    """The largest element of each window over [length]."""
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool1d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window over [length]."""
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def adaptive_max_pool1d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`max_pool1d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_max_pool, 1, input, output_size)


def adaptive_avg_pool1d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`avg_pool1d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_avg_pool, 1, input, output_size)


def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlates with a weight of [out channels, channels / groups, height, width]."""
    return _conv(2, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Array:
    """The transpose of `conv2d`, with a weight of [channels, out channels / groups, ...]."""
    return _conv_transpose(
        2, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def max_pool2d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Array:
    """The largest element of each window over [height, width]."""
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool2d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window over [height, width]."""
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def adaptive_max_pool2d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`max_pool2d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_max_pool, 2, input, output_size)


def adaptive_avg_pool2d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`avg_pool2d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_avg_pool, 2, input, output_size)


def conv3d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlates with a weight of [out channels, channels / groups, depth, height, width]."""
    return _conv(3, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose3d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Array:
    """The transpose of `conv3d`, with a weight of [channels, out channels / groups, ...]."""
    return _conv_transpose(
        3, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def max_pool3d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Array:
    """The largest element of each window over [depth, height, width]."""
    return _max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool3d(
    input: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window over [depth, height, width]."""
    return _avg_pool(3, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def adaptive_max_pool3d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`max_pool3d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_max_pool, 3, input, output_size)


def adaptive_avg_pool3d(input: Array, output_size: int | Sequence[int | None]) -> Array:
    """`avg_pool3d`, with the windows that give `output_size`."""
    return _adaptive(_core.adaptive_avg_pool, 3, input, output_size)


def interpolate(
    input: Array,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Array:
    """Resizes the spatial axes to `size`, or by `scale_factor`."""
    if (size is None) == (scale_factor is None):
        raise UsageError("interpolate: give either size or scale_factor")
    scales: list[float] = []
    if scale_factor is not None:
        spatial = input.shape[2:]
        scales = (
            list(scale_factor)
            if isinstance(scale_factor, Sequence)
            else [scale_factor] * len(spatial)
        )
        size = [math.floor(length * scale) for length, scale in zip(spatial, scales, strict=True)]
    lengths = as_ints(() if size is None else size)
    if antialias:
        if mode not in _FILTERS:
            raise UsageError(f"interpolate: antialias is for the modes {', '.join(_FILTERS)}")
        return _core.resize_antialiased(input, lengths, _FILTERS[mode], bool(align_corners), scales)
    if mode == "area":
        return _core.adaptive_avg_pool(input, lengths)
    if mode not in _INTERPOLATIONS:
        known = ", ".join(_INTERPOLATIONS)
        raise UsageError(f"interpolate: there is no mode {mode!r}; there are {known} and area")
    return _core.interpolate(input, lengths, _INTERPOLATIONS[mode], bool(align_corners), scales)


def pad(
    input: Array, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Array:
    """Adds elements before and after each axis, from the last axis on. A negative width cuts."""
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise ShapeError(f"pad: {tuple(pad)} is not a pair of widths for axes of {input.shape}")
    widths = [(0, 0)] * input.ndim
    for pair, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True)):
        axis = input.ndim - 1 - pair
        stop = input.shape[axis] + _core.smaller(after, 0)
        input = _core.slice(input, axis, _core.larger(-before, 0), stop, 1)
        widths[axis] = (_core.larger(before, 0), _core.larger(after, 0))
    if mode == "constant":
        return _core.pad(input, widths, value or 0)
    if mode not in _core.Border.__members__:
        raise UsageError(f"pad: the mode is constant, reflect, replicate or circular, not {mode!r}")
    return _core.pad_border(input, widths, _core.Border[mode])
