"""Resizing, an axis at a time. Pixels are squares, and their centres are what is sampled."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap._core import Interpolation, ResizeFilter
from winesap.errors import UsageError
from winesap.keras._backend.core._tensors import whole
from winesap.keras._backend.image.batches import Batch
from winesap.keras._backend.nn import layout
from winesap.keras._backend.operands import Data, floating, ints, require_choice, tensor, widened

_FILTERS = {
    **dict.fromkeys(("linear", "bilinear", "trilinear"), ResizeFilter.triangle),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), ResizeFilter.catmull_rom),
    "lanczos3": ResizeFilter.lanczos3,
    "lanczos5": ResizeFilter.lanczos5,
}


def scale_and_translate(
    images: Data,
    output_shape: Sequence[int],
    scale: Data,
    translation: Data,
    spatial_dims: Sequence[int],
    method: str,
    antialias: bool = True,
) -> Array:
    require_choice("method", method, _FILTERS)
    given = floating(images)
    x = widened(given)
    for axis, factor, shift in zip(spatial_dims, widened(scale), widened(translation), strict=True):
        length = whole(output_shape[axis])
        x = _core.scale_and_translate(x, axis, length, factor, shift, _FILTERS[method], antialias)
    return tensor(x, given.dtype)


def _in_proportion(images: Array, size: list[int]) -> list[int]:
    """The height that would go with the images' width, and the width with their height."""
    return [images.shape[2] * size[0] // size[1], images.shape[1] * size[1] // size[0]]


def _crop_to_proportion(images: Array, size: list[int]) -> Array:
    for axis, wanted in enumerate(_in_proportion(images, size), start=1):
        kept = max(min(wanted, images.shape[axis]), 1)
        start = (images.shape[axis] - kept) // 2
        images = _core.slice(images, axis, start, start + kept, 1)
    return images


def _pad_to_proportion(images: Array, size: list[int], fill_value: float) -> Array:
    lengths = zip(_in_proportion(images, size), images.shape[1:3], strict=True)
    margins = [max(wanted - length, 0) // 2 for wanted, length in lengths]
    return _core.pad(images, [(margin, margin) for margin in (0, *margins, 0)], fill_value)


def _resize(images: Array, size: list[int], interpolation: str, antialias: bool) -> Array:
    shrinks = any(new < old for new, old in zip(size, images.shape[1:3], strict=True))
    if interpolation == "nearest" or (interpolation == "bilinear" and not (antialias and shrinks)):
        mode = Interpolation.nearest_exact if interpolation == "nearest" else Interpolation.linear
        resized = _core.interpolate(layout.to_core(images, "channels_last"), size, mode, False, [])
        return layout.from_core(resized, "channels_last")
    scale = [size[0] / images.shape[1], size[1] / images.shape[2]]
    return scale_and_translate(images, [0, *size], scale, [0, 0], (1, 2), interpolation, antialias)


def resize(
    images: Data,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Array:
    require_choice(
        "interpolation", interpolation, ("bilinear", "nearest", "lanczos3", "lanczos5", "bicubic")
    )
    require_choice("fill_mode", fill_mode, ("constant",))
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise UsageError("Only one of `pad_to_aspect_ratio` & `crop_to_aspect_ratio` can be True")
    lengths = ints(size)
    if len(lengths) != 2 or min(lengths) < 1:
        raise UsageError(f"Argument `size` must be a tuple of two lengths, and is {size}")
    batch = Batch(images, data_format)
    framed = batch.images
    if crop_to_aspect_ratio:
        framed = _crop_to_proportion(framed, lengths)
    if pad_to_aspect_ratio:
        framed = _pad_to_proportion(framed, lengths, fill_value)
    return batch.in_given_form(_resize(framed, lengths, interpolation, antialias))
