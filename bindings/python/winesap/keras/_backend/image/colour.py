"""Conversions between colour spaces."""

from __future__ import annotations

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._dtypes import FLOATING
from winesap.errors import DTypeError, ShapeError
from winesap.keras._backend.image.batches import Batch
from winesap.keras._backend.operands import Data, tensor, widened

# The luma of ITU-R BT.601, to the digits that Keras uses.
_LUMA = (0.2989, 0.587, 0.114)


def _three_planes(images: Array, expected: str = "3") -> tuple[Array, ...]:
    if images.shape[-1] != 3:
        raise ShapeError(f"Invalid channel size: expected {expected}. Received: {images.shape[-1]}")
    return ws.unstack(widened(images), axis=-1)


def _floating_batch(images: Data, data_format: str | None) -> Batch:
    batch = Batch(images, data_format)
    if batch.images.dtype not in FLOATING:
        raise DTypeError(
            f"Invalid images dtype: expected float dtype, and it is {batch.images.dtype.name}"
        )
    return batch


def _from_planes(batch: Batch, planes: list[Array]) -> Array:
    return batch.in_given_form(tensor(_core.stack(planes, -1), batch.images.dtype))


def rgb_to_grayscale(images: Data, data_format: str | None = None) -> Array:
    batch = Batch(images, data_format)
    if batch.images.shape[-1] == 1:
        return batch.in_given_form(batch.images)
    red, green, blue = _three_planes(batch.images, "3 (RGB) or 1 (Grayscale)")
    return _from_planes(batch, [red * _LUMA[0] + green * _LUMA[1] + blue * _LUMA[2]])


def _ratio_or_zero(numerator: Array, denominator: Array) -> Array:
    usable = denominator > 0
    return _core.where(usable, numerator / _core.where(usable, denominator, 1), 0)


def rgb_to_hsv(images: Data, data_format: str | None = None) -> Array:
    batch = _floating_batch(images, data_format)
    red, green, blue = _three_planes(batch.images)
    value = _core.maximum(red, _core.maximum(green, blue))
    chroma = value - _core.minimum(red, _core.minimum(green, blue))
    # Each primary is the middle of two sixths of the circle.
    sixths = _core.where(
        value == red,
        green - blue,
        _core.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    hue = _ratio_or_zero(sixths, 6 * chroma) % 1
    return _from_planes(batch, [hue, _ratio_or_zero(chroma, value), value])


def hsv_to_rgb(images: Data, data_format: str | None = None) -> Array:
    batch = _floating_batch(images, data_format)
    hue, saturation, value = _three_planes(batch.images)

    def primary(lead: int) -> Array:
        sixths = (hue * 6 + lead) % 6
        return value * (1 - saturation * _core.clip(_core.minimum(sixths, 4 - sixths), 0, 1))

    return _from_planes(batch, [primary(5), primary(3), primary(1)])
