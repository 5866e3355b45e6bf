"""Reads [batch, channels, space...] at places that need not be whole numbers."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap._core import GridPadding, Interpolation
from winesap._shapes import as_ints
from winesap.errors import UsageError

_MODES = {
    "bilinear": Interpolation.linear,
    "nearest": Interpolation.nearest,
    "bicubic": Interpolation.cubic,
}


def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Array:
    """Reads `input` at each point of `grid`, whose coordinates run from -1 to 1, x first."""
    paddings = GridPadding.__members__
    if mode not in _MODES or padding_mode not in paddings:
        raise UsageError(
            f"grid_sample: got the mode {mode!r} and the padding {padding_mode!r}; the modes are "
            f"{', '.join(_MODES)}, and the paddings {', '.join(paddings)}"
        )
    return _core.grid_sample(input, grid, _MODES[mode], paddings[padding_mode], bool(align_corners))


def affine_grid(theta: Array, size: Sequence[int], align_corners: bool | None = None) -> Array:
    """The grid with which `grid_sample` applies the matrices `theta`, for a result of `size`."""
    return _core.affine_grid(theta, as_ints(size), bool(align_corners))
