"""Convolutions. Keras's kernels are [space..., in, out], as the core's are inside."""

from __future__ import annotations

from keras.src.backend.common import backend_utils
from keras.src.backend.config import standardize_data_format

from winesap import _core
from winesap._array import Array
from winesap.errors import ShapeError
from winesap.keras._backend.nn import layout
from winesap.keras._backend.nn.layout import PerAxis
from winesap.keras._backend.operands import Data, floating, tensor


def _operands(inputs: Data, kernel: Data, data_format: str | None) -> tuple[Array, Array]:
    x = layout.to_core(floating(inputs), data_format)
    taps = tensor(kernel, x.dtype)
    if taps.ndim != x.ndim:
        raise ShapeError(f"the kernel {taps.shape} must have as many axes as the input, {x.ndim}")
    return x, _core.permute_dims(taps, [taps.ndim - 1, taps.ndim - 2, *range(taps.ndim - 2)])


def _spans(weight: Array, dilations: list[int]) -> list[int]:
    return [(size - 1) * gap + 1 for size, gap in zip(weight.shape[2:], dilations, strict=True)]


def _mirror(x: Array, margins: layout.Margins) -> Array:
    """Reverses the axes whose margin is longer at the end.

    The core's padding can be longer only at the start, where a stride skips the excess at the end.
    Mirroring the operands and the result is free, and a pad of our own would slow the product.
    """
    axes = [axis for axis, (before, after) in enumerate(margins, start=1) if after > before]
    if not axes:
        return x
    return layout.to_core(_core.flip(layout.from_core(x, "channels_last"), axes), "channels_last")


def _crop(x: Array, crops: layout.Margins) -> Array:
    """A negative crop adds zeros."""
    if not any(map(any, crops)):
        return x
    x = layout.padded(x, [(max(-before, 0), max(-after, 0)) for before, after in crops])
    for axis, (before, after) in enumerate(crops, start=2):
        x = _core.slice(x, axis, max(before, 0), x.shape[axis] - max(after, 0), 1)
    return x


def conv(
    inputs: Data,
    kernel: Data,
    strides: PerAxis = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: PerAxis = 1,
) -> Array:
    x, weight = _operands(inputs, kernel, data_format)
    groups, spare = divmod(x.shape[1], weight.shape[1])
    if spare:
        raise ShapeError(
            "The number of input channels must be evenly divisible by the kernel's. "
            f"The input has {x.shape[1]}, and the kernel {weight.shape[1]}"
        )
    steps = layout.per_axis("strides", strides, x.ndim - 2)
    dilations = layout.per_axis("dilation_rate", dilation_rate, x.ndim - 2)
    margins = layout.margins_for(padding, x, _spans(weight, dilations), steps)
    if layout.vary(margins):
        x, margins = layout.padded(x, margins), [(0, 0)] * len(margins)
    options = _core.ConvOptions(steps, [after for _, after in margins], dilations, groups)
    output = _core.conv(_mirror(x, margins), _mirror(weight, margins), None, options)
    excess = [
        (0, after - before if step == 1 else 0)
        for (before, after), step in zip(margins, steps, strict=True)
    ]
    return layout.from_core(_mirror(_crop(output, excess), margins), data_format)


def depthwise_conv(
    inputs: Data,
    kernel: Data,
    strides: PerAxis = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: PerAxis = 1,
) -> Array:
    x, taps = tensor(inputs), tensor(kernel)
    backend_utils.check_conv_input_channels(x, taps, standardize_data_format(data_format))
    one_for_each_group = taps.reshape(taps.shape[:-2], 1, -1)
    return conv(x, one_for_each_group, strides, padding, data_format, dilation_rate)


def separable_conv(
    inputs: Data,
    depthwise_kernel: Data,
    pointwise_kernel: Data,
    strides: PerAxis = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: PerAxis = 1,
) -> Array:
    spread = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(spread, pointwise_kernel, data_format=data_format)


def _plan_crop(before: int, after: int, stride: int) -> tuple[int, int, tuple[int, int]]:
    """What the core cuts from both ends, what it gives back at the far one, and what remains."""
    cut = max(min(before, after + stride - 1), 0)
    back = min(cut - after, stride - 1)
    return cut, back, (before - cut, after - cut + back)


def conv_transpose(
    inputs: Data,
    kernel: Data,
    strides: PerAxis = 1,
    padding: str = "valid",
    output_padding: PerAxis | None = None,
    data_format: str | None = None,
    dilation_rate: PerAxis = 1,
) -> Array:
    given, taps = tensor(inputs), tensor(kernel)
    data_format = standardize_data_format(data_format)
    backend_utils.check_conv_transpose_input_channels(given, taps, data_format)
    x, weight = _operands(given, taps, data_format)
    steps = layout.per_axis("strides", strides, x.ndim - 2)
    dilations = layout.per_axis("dilation_rate", dilation_rate, x.ndim - 2)
    # What Keras cuts from each end of the full result.
    crops = backend_utils.compute_conv_transpose_output_crops_for_torch(
        x.shape, taps.shape, steps, padding, output_padding, dilations
    )
    plans = [
        _plan_crop(max(crop), min(crop), step) for crop, step in zip(crops, steps, strict=True)
    ]
    both_ends, given_back, remaining = map(list, zip(*plans, strict=True))
    options = _core.ConvOptions(steps, both_ends, dilations, 1)
    output = _core.conv_transpose(
        _mirror(x, crops), _mirror(weight, crops), None, options, given_back
    )
    return layout.from_core(_mirror(_crop(output, remaining), crops), data_format)
