"""Reads images at places that need not be whole numbers, and the transforms built on that."""

from __future__ import annotations

from collections.abc import Sequence

from keras.src import backend

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import Boundary, DType, Interpolation
from winesap.errors import ShapeError
from winesap.keras._backend.image.batches import Batch, in_dtype_of
from winesap.keras._backend.image.filters import gaussian_blur
from winesap.keras._backend.operands import Data, require_choice, tensor, widened

_ORDERS = {"nearest": 0, "bilinear": 1}
_BOUNDARIES = {
    "constant": Boundary.constant,
    "nearest": Boundary.replicate,
    "wrap": Boundary.circular,
    "mirror": Boundary.reflect,
    "reflect": Boundary.symmetric,
}


def _sample(
    images: Array, places: Sequence[Array], order: int, fill_mode: str, fill_value: Data
) -> Array:
    """From [batch, space..., channels], at places [batch, points, 1] along each spatial axis."""
    require_choice("fill_mode", fill_mode, _BOUNDARIES)
    mode = Interpolation.linear if order else Interpolation.nearest
    pixels = widened(images) if order else images
    fill = tensor(fill_value, pixels.dtype) if fill_mode == "constant" else None
    by_axis = [_core.squeeze(place, -1) for place in places]
    sampled = _core.map_coordinates(pixels, by_axis, mode, _BOUNDARIES[fill_mode], fill)
    return in_dtype_of(images, sampled) if order else sampled


def map_coordinates(
    inputs: Data, coordinates: Data, order: int, fill_mode: str = "constant", fill_value: Data = 0.0
) -> Array:
    source, places = tensor(inputs), widened(coordinates)
    if places.shape[:1] != (source.ndim,):
        raise ShapeError(
            "First dim of `coordinates` must be the same as the rank of `inputs`, and their "
            f"shapes are {places.shape} and {source.shape}"
        )
    if places.ndim < 2:
        raise ShapeError(f"Invalid coordinates rank: expected at least rank 2, not {places.shape}")
    require_choice("order", order, (0, 1))
    by_axis = [place.reshape(1, -1, 1) for place in places]
    sampled = _sample(source[None, ..., None], by_axis, order, fill_mode, fill_value)
    return sampled.reshape(places.shape[1:])


def _grid(batch: Batch) -> tuple[Array, Array]:
    """The column and the row of each pixel, as [1, pixels, 1]."""
    _, height, width, _ = batch.images.shape
    pixels = _core.arange(height * width, DType.int32).reshape(1, -1, 1)
    return widened(pixels % width), widened(pixels // width)


def _warp(
    batch: Batch, x: Array, y: Array, interpolation: str, fill_mode: str, fill_value: Data
) -> Array:
    require_choice("interpolation", interpolation, _ORDERS)
    sampled = _sample(batch.images, [y, x], _ORDERS[interpolation], fill_mode, fill_value)
    return batch.in_given_form(sampled.reshape(batch.images.shape))


def _coefficients(transforms: Array) -> tuple[Array, ...]:
    return ws.unstack(transforms.reshape(-1, 8, 1, 1), axis=1)


def affine_transform(
    images: Data,
    transform: Data,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Data = 0,
    data_format: str | None = None,
) -> Array:
    batch, transforms = Batch(images, data_format), widened(transform)
    if transforms.ndim not in (1, 2) or transforms.shape[-1] != 8:
        raise ShapeError(
            f"Invalid transform rank: expected rank 1 or 2, with 8 numbers, not {transforms.shape}"
        )
    a0, a1, a2, b0, b1, b2, _, _ = _coefficients(transforms)
    x, y = _grid(batch)
    return _warp(
        batch, a0 * x + a1 * y + a2, b0 * x + b1 * y + b2, interpolation, fill_mode, fill_value
    )


def compute_homography_matrix(start_points: Data, end_points: Data) -> Array:
    """The eight coefficients of the projection that takes each end point to its start point."""
    start, end = widened(start_points), widened(end_points)
    lifted = _core.pad(end, [(0, 0)] * (end.ndim - 1) + [(0, 1)], 1)
    unused = ws.zeros_like(lifted)
    equations = [
        _core.concat([lifted, unused, -start[..., :1] * end], -1),
        _core.concat([unused, lifted, -start[..., 1:] * end], -1),
    ]
    sides = _core.concat([start[..., :1], start[..., 1:]], -2)
    return _core.squeeze(_core.solve(_core.concat(equations, -2), sides), -1)


def perspective_transform(
    images: Data,
    start_points: Data,
    end_points: Data,
    interpolation: str = "bilinear",
    fill_value: Data = 0,
    data_format: str | None = None,
) -> Array:
    batch, start, end = Batch(images, data_format), widened(start_points), widened(end_points)
    for name, points in (("start_points", start), ("end_points", end)):
        if points.shape[-2:] != (4, 2) or points.ndim > 3:
            raise ShapeError(
                f"Invalid {name} shape: expected (4,2) for a single image or (N,4,2) for a batch, "
                f"not {points.shape}"
            )
    if start.shape != end.shape:
        raise ShapeError(
            f"start_points and end_points must have the same shape, not {start.shape}, {end.shape}"
        )
    a0, a1, a2, b0, b1, b2, c0, c1 = _coefficients(compute_homography_matrix(start, end))
    x, y = _grid(batch)
    depth = c0 * x + c1 * y + 1
    across, down = (a0 * x + a1 * y + a2) / depth, (b0 * x + b1 * y + b2) / depth
    return _warp(batch, across, down, interpolation, "constant", fill_value)


def elastic_transform(
    images: Data,
    alpha: Data = 20.0,
    sigma: float = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: Data = 0.0,
    seed: Data = None,
    data_format: str | None = None,
) -> Array:
    batch, spread = Batch(images, data_format), float(sigma)
    count, height, width, _ = batch.images.shape
    noise = backend.random.normal((count, height, width, 2), 0.0, spread, "float32", seed)
    size = int(6 * spread) | 1
    moves = gaussian_blur(noise, (size, size), (spread, spread), "channels_last") * widened(alpha)
    along_x, along_y = ws.split(moves.reshape(count, -1, 2), 2, axis=-1)
    x, y = _grid(batch)
    return _warp(batch, x + along_x, y + along_y, interpolation, fill_mode, fill_value)
