"""Moves pixels between the spatial axes and the channels."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap.keras._backend.nn import layout
from winesap.keras._backend.nn.layout import PerAxis
from winesap.keras._backend.operands import Data, tensor


def _pairs(**named: PerAxis) -> list[list[int]]:
    return [layout.per_axis(name, given, 2) for name, given in named.items()]


def unfold(
    input: Data,
    kernel_size: PerAxis,
    dilation: PerAxis = 1,
    padding: PerAxis = 0,
    stride: PerAxis = 1,
) -> Array:
    sizes, gaps, margins, steps = _pairs(
        kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride
    )
    x = _core.pad(tensor(input), [(margin, margin) for margin in (0, 0, *margins)], 0)
    for axis in (1, 0):
        x = _core.sliding_windows(x, axis + 2, sizes[axis], steps[axis], gaps[axis])
    batch, channels, rows, height, columns, width = x.shape
    by_tap = _core.permute_dims(x, [0, 1, 3, 5, 2, 4])
    return by_tap.reshape(batch, channels * height * width, rows * columns)


def fold(
    x: Data,
    output_size: PerAxis,
    kernel_size: PerAxis,
    dilation: PerAxis = 1,
    padding: PerAxis = 0,
    stride: PerAxis = 1,
) -> Array:
    lengths, sizes, gaps, margins, steps = _pairs(
        output_size=output_size,
        kernel_size=kernel_size,
        dilation=dilation,
        padding=padding,
        stride=stride,
    )
    padded = [lengths[axis] + 2 * margins[axis] for axis in (0, 1)]
    counts = [(padded[i] - (sizes[i] - 1) * gaps[i] - 1) // steps[i] + 1 for i in (0, 1)]
    columns = tensor(x)
    by_tap = columns.reshape(
        columns.shape[0], columns.shape[1] // (sizes[0] * sizes[1]), sizes, counts
    )
    images = _core.permute_dims(by_tap, [0, 1, 4, 2, 5, 3])
    for axis in (0, 1):
        images = _core.overlap_add(images, axis + 2, padded[axis], steps[axis], gaps[axis])
        images = _core.slice(images, axis + 2, margins[axis], margins[axis] + lengths[axis], 1)
    return images


def depth_to_space(x: Data, block_size: int, data_format: str = "channels_last") -> Array:
    images = tensor(x)
    if not layout.is_channels_last(data_format):
        return _core.pixel_shuffle(images, block_size)
    batch, height, width, channels = images.shape
    blocks = images.reshape(batch, height, width, block_size, channels // block_size)
    return _core.permute_dims(blocks, [0, 1, 3, 2, 4]).reshape(
        batch, height * block_size, width * block_size, channels // block_size**2
    )


def space_to_depth(x: Data, block_size: int, data_format: str = "channels_last") -> Array:
    images = tensor(x)
    if not layout.is_channels_last(data_format):
        return _core.pixel_unshuffle(images, block_size)
    batch, height, width, channels = images.shape
    rows, columns = height // block_size, width // block_size
    strips = images.reshape(batch, rows, block_size, columns, block_size * channels)
    return _core.permute_dims(strips, [0, 1, 3, 2, 4]).reshape(
        batch, rows, columns, channels * block_size**2
    )
