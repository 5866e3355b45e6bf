"""Image ops work on [batch, height, width, channels], whatever form the images come in."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap._dtypes import FLOATING
from winesap.errors import ShapeError
from winesap.keras._backend.nn import layout
from winesap.keras._backend.operands import Data, tensor


class Batch:
    def __init__(self, images: Data, data_format: str | None) -> None:
        given = tensor(images)
        if given.ndim not in (3, 4):
            raise ShapeError(
                f"Invalid images rank: expected rank 3 for one image or 4 for a batch, and the "
                f"shape is {given.shape}"
            )
        self._is_single = given.ndim == 3
        self._is_channels_last = layout.is_channels_last(data_format)
        stacked = _core.expand_dims(given, 0) if self._is_single else +given
        self.images = (
            stacked if self._is_channels_last else layout.from_core(stacked, "channels_last")
        )

    def in_given_form(self, images: Array) -> Array:
        if not self._is_channels_last:
            images = layout.to_core(images, "channels_last")
        return _core.squeeze(images, 0) if self._is_single else images


def in_dtype_of(model: Array, blended: Array) -> Array:
    """Rounds to the nearest, where the dtype is an integer."""
    return tensor(blended if model.dtype in FLOATING else _core.round(blended), model.dtype)
