"""Warping, and torchvision's ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import GridPadding, Interpolation
from winesap._dtypes import FLOATING
from winesap.torch._table.common import backward_of, pull_back
from winesap.torch._table.registry import Unsupported, implement, implement_all

# By PyTorch's numbers.
_MODES = Interpolation.linear, Interpolation.nearest, Interpolation.cubic
_PADDINGS = GridPadding.zeros, GridPadding.border, GridPadding.reflection


def _require_floats(first: Array, *others: Array) -> None:
    if first.dtype not in FLOATING or any(x.dtype is not first.dtype for x in others):
        raise Unsupported("the tensors are not floats of one dtype")


@implement("grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Array, grid: Array, mode: int, padding: int, aligned: bool) -> Array:
    _require_floats(x, grid)
    if grid.ndim != x.ndim:
        raise Unsupported("the grid and the input differ in their number of axes")
    return _core.grid_sample(x, grid, _MODES[mode], _PADDINGS[padding], aligned)


@implement("grid_sampler_2d_backward grid_sampler_3d_backward")
def grid_sample_backward(gradient: Array, x: Array, grid: Array, *options: Any) -> tuple[Any, ...]:
    *form, mask = options
    to_input, to_grid = pull_back(lambda *given: grid_sample(*given, *form), [x, grid], gradient)
    return to_input if mask[0] else None, to_grid


implement("affine_grid_generator")(_core.affine_grid)


def _nms(boxes: Array, scores: Array, threshold: float) -> Array:
    _require_floats(boxes)
    return _core.nms(boxes, scores, threshold)


def _roi_align(x: Array, rois: Array, scale: float, height: int, width: int, *rest: Any) -> Array:
    _require_floats(x, rois)
    return _core.roi_align(x, rois, [height, width], scale, *rest)


def _roi_align_backward(gradient: Array, rois: Array, *options: Any) -> Array:
    blank = _core.full(options[3:7], 0, gradient.dtype)
    return backward_of(_roi_align)(gradient, blank, rois, *options[:3], *options[7:])


def _roi_pool(x: Array, rois: Array, scale: float, *size: int) -> tuple[Array, Array]:
    _require_floats(x, rois)
    return _core.roi_pool(x, rois, size, scale)


def _roi_pool_backward(gradient: Array, rois: Array, places: Array, *options: Any) -> Array:
    blank = _core.full(options[3:], 0, gradient.dtype)
    return backward_of(_core.roi_elements)(gradient, blank, rois, places)


def _deform_conv2d(
    x: Array, weight: Array, offset: Array, mask: Array, bias: Array, *options: Any
) -> Array:
    groups, offset_groups, has_mask = options[6:]
    _require_floats(x, weight, offset, bias, *([mask] if has_mask else []))
    if offset.shape[1] != 2 * offset_groups * weight.shape[2] * weight.shape[3]:
        raise Unsupported("the offsets do not fit the weight")
    form = _core.ConvOptions(options[0:2], options[2:4], options[4:6], groups)
    return _core.deform_conv2d(x, offset, weight, bias, mask if has_mask else None, form)


def _deform_conv2d_backward(gradient: Array, *args: Any) -> Sequence[Array]:
    return tuple(pull_back(lambda *given: _deform_conv2d(*given, *args[5:]), args[:5], gradient))


_TORCHVISION: dict[str, Callable[..., Any]] = {
    "torchvision::roi_align": _roi_align,
    "torchvision::_roi_align_backward": _roi_align_backward,
    "torchvision::roi_pool": _roi_pool,
    "torchvision::_roi_pool_backward": _roi_pool_backward,
    "torchvision::deform_conv2d": _deform_conv2d,
    "torchvision::_deform_conv2d_backward": _deform_conv2d_backward,
}


def add_torchvision_ops() -> None:
    """They exist only once it has been imported. Until then this does nothing."""
    implement_all(_TORCHVISION)
    implement("torchvision::nms", waits=True)(_nms)
