"""Blurs and edges. Each filter is separable, and sees zeros beyond the image."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap.keras._backend.image.batches import Batch, in_dtype_of
from winesap.keras._backend.nn.convolution import depthwise_conv
from winesap.keras._backend.operands import Data, tensor, widened


def _filter(images: Array, down: Data, across: Data) -> Array:
    filtered = widened(images)
    for taps, shape in ((down, (-1, 1, 1, 1)), (across, (1, -1, 1, 1))):
        line = tensor(taps, filtered.dtype).reshape(shape)
        kernel = _core.broadcast_to(line, [*line.shape[:2], images.shape[-1], 1])
        filtered = depthwise_conv(filtered, kernel, padding="same", data_format="channels_last")
    return in_dtype_of(images, filtered)


def _bell(size: int, sigma: Array) -> Array:
    offsets = _core.arange(int(size), sigma.dtype) - (int(size) - 1) / 2
    return _core.softmax(_core.square(offsets / sigma) / -2, 0)


def gaussian_blur(
    images: Data,
    kernel_size: Sequence[int] = (3, 3),
    sigma: Data = (1.0, 1.0),
    data_format: str | None = None,
) -> Array:
    """The first size and sigma are along the width."""
    batch = Batch(images, data_format)
    across, down = map(_bell, kernel_size, widened(sigma))
    return batch.in_given_form(_filter(batch.images, down, across))


def sobel_edges(images: Data, data_format: str | None = None) -> Array:
    batch = Batch(images, data_format or "channels_last")
    slope, smoothing = (-1, 0, 1), (1, 2, 1)
    edges = _filter(batch.images, slope, smoothing), _filter(batch.images, smoothing, slope)
    return _core.stack([batch.in_given_form(part) for part in edges], -1)
