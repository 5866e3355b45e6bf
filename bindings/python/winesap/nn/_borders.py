"""Layers that pad, unpool, and pool by norms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from winesap._array import Array
from winesap._shapes import Ints, as_ints
from winesap.errors import ShapeError
from winesap.nn import functional
from winesap.nn._module import Module
from winesap.nn._spatial import _Spatial


class _MaxUnpool(_Spatial):
    def __init__(self, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0) -> None:
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding

    def forward(
        self, input: Array, indices: Array, output_size: Sequence[int] | None = None
    ) -> Array:
        return self._function(
            input, indices, self.kernel_size, self.stride, self.padding, output_size
        )


class _LPPool(_Spatial):
    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
    ) -> None:
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def forward(self, input: Array) -> Array:
        return self._function(input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


class _Pad(Module):
    _axes: ClassVar[int]
    _mode: ClassVar[str]
    value: float | None = None

    def __init_subclass__(cls, axes: int = 0, mode: str = "constant") -> None:
        if axes:
            cls._axes, cls._mode = axes, mode

    def __init__(self, padding: Ints) -> None:
        count = 2 * self._axes
        self.padding = tuple(as_ints(padding)) * (count if isinstance(padding, int) else 1)
        if len(self.padding) != count:
            raise ShapeError(
                f"{type(self).__name__}: the padding is one number or {count}, not {padding}"
            )

    def forward(self, input: Array) -> Array:
        return functional.pad(input, self.padding, self._mode, self.value)


class _ConstantPad(_Pad):
    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value


class MaxUnpool1d(_MaxUnpool, axes=1, function=functional.max_unpool1d):
    """`functional.max_unpool1d` as a module."""


class MaxUnpool2d(_MaxUnpool, axes=2, function=functional.max_unpool2d):
    """`functional.max_unpool2d` as a module."""


class MaxUnpool3d(_MaxUnpool, axes=3, function=functional.max_unpool3d):
    """`functional.max_unpool3d` as a module."""


class LPPool1d(_LPPool, axes=1, function=functional.lp_pool1d):
    """`functional.lp_pool1d` as a module."""


class LPPool2d(_LPPool, axes=2, function=functional.lp_pool2d):
    """`functional.lp_pool2d` as a module."""


class LPPool3d(_LPPool, axes=3, function=functional.lp_pool3d):
    """`functional.lp_pool3d` as a module."""


class ZeroPad1d(_Pad, axes=1):
    """Pads the last axis with zeros."""


class ZeroPad2d(_Pad, axes=2):
    """Pads the last two axes with zeros."""


class ZeroPad3d(_Pad, axes=3):
    """Pads the last three axes with zeros."""


class ConstantPad1d(_ConstantPad, axes=1):
    """Pads the last axis with `value`."""


class ConstantPad2d(_ConstantPad, axes=2):
    """Pads the last two axes with `value`."""


class ConstantPad3d(_ConstantPad, axes=3):
    """Pads the last three axes with `value`."""


class ReflectionPad1d(_Pad, axes=1, mode="reflect"):
    """Pads the last axis with a mirror image that leaves out the edge."""


class ReflectionPad2d(_Pad, axes=2, mode="reflect"):
    """Pads the last two axes with a mirror image that leaves out the edge."""


class ReflectionPad3d(_Pad, axes=3, mode="reflect"):
    """Pads the last three axes with a mirror image that leaves out the edge."""


class ReplicationPad1d(_Pad, axes=1, mode="replicate"):
    """Pads the last axis by repeating the edge."""


class ReplicationPad2d(_Pad, axes=2, mode="replicate"):
    """Pads the last two axes by repeating the edge."""


class ReplicationPad3d(_Pad, axes=3, mode="replicate"):
    """Pads the last three axes by repeating the edge."""


class CircularPad1d(_Pad, axes=1, mode="circular"):
    """Pads the last axis from the opposite end."""


class CircularPad2d(_Pad, axes=2, mode="circular"):
    """Pads the last two axes from the opposite end."""


class CircularPad3d(_Pad, axes=3, mode="circular"):
    """Pads the last three axes from the opposite end."""
