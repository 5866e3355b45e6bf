"""Convolution, pooling and resizing layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from winesap._array import Array
from winesap._devices import DeviceLike
from winesap._dtypes import DTypeLike
from winesap._shapes import Ints, as_ints
from winesap.errors import ShapeError
from winesap.nn import functional
from winesap.nn._layers import draw_weight_and_bias
from winesap.nn._module import Module
from winesap.nn.functional._pooling import _window_options, _with_indices
from winesap.nn.functional._spatial import same_padding


class _Spatial(Module):
    _axes: ClassVar[int]
    _function: ClassVar[staticmethod[..., Array]]

    def __init_subclass__(cls, axes: int = 0, function: Callable[..., Array] | None = None) -> None:
        if function is not None:
            cls._axes, cls._function = axes, staticmethod(function)

    def _for_each_axis(self, given: Ints) -> tuple[int, ...]:
        values = tuple(as_ints(given))
        if len(values) not in (1, self._axes):
            raise ShapeError(f"{type(self).__name__}: {values} is not a number for each axis")
        return values * (self._axes // len(values))

    def _set_channels(self, in_channels: int, out_channels: int, groups: int) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            channels = f"{in_channels} input and {out_channels} output channels"
            raise ShapeError(f"{type(self).__name__}: {groups} groups do not divide {channels}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups


class _Conv(_Spatial):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._set_channels(in_channels, out_channels, groups)
        self.kernel_size, self.stride, self.dilation = map(
            self._for_each_axis, (kernel_size, stride, dilation)
        )
        self.padding = padding if isinstance(padding, str) else self._for_each_axis(padding)
        self.padding_mode = padding_mode
        shape = (out_channels, in_channels // groups, *self.kernel_size)
        self.weight, self.bias = draw_weight_and_bias(
            shape, out_channels if bias else None, device, dtype
        )

    def forward(self, input: Array) -> Array:
        padding = self.padding
        if self.padding_mode != "zeros" and (padding == "same" or not isinstance(padding, str)):
            if isinstance(padding, str):
                widths = same_padding(self.kernel_size, self.stride, self.dilation)
            else:
                widths = [width for width in reversed(padding) for _ in range(2)]
            input, padding = functional.pad(input, widths, self.padding_mode), "valid"
        return self._function(
            input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups
        )


class _ConvTranspose(_Spatial):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._set_channels(in_channels, out_channels, groups)
        self.kernel_size, self.stride, self.dilation = map(
            self._for_each_axis, (kernel_size, stride, dilation)
        )
        self.padding, self.output_padding = map(self._for_each_axis, (padding, output_padding))
        shape = (in_channels, out_channels // groups, *self.kernel_size)
        self.weight, self.bias = draw_weight_and_bias(
            shape, out_channels if bias else None, device, dtype
        )

    def forward(self, input: Array) -> Array:
        options = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        return self._function(input, self.weight, self.bias, *options)


class _MaxPool(_Spatial):
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.dilation, self.return_indices, self.ceil_mode = dilation, return_indices, ceil_mode

    def forward(self, input: Array) -> Any:
        options = self.stride, self.padding, self.dilation, self.ceil_mode
        if self.return_indices:
            return _with_indices(self._axes, input, self.kernel_size, _window_options(*options))
        return self._function(input, self.kernel_size, *options)


class _AvgPool(_Spatial):
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, input: Array) -> Array:
        options = self.stride, self.padding, self.ceil_mode, self.count_include_pad
        return self._function(input, self.kernel_size, *options)


class _AdaptivePool(_Spatial):
    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        self.output_size = output_size

    def forward(self, input: Array) -> Array:
        return self._function(input, self.output_size)


class Upsample(Module):
    """`functional.interpolate` as a module."""

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
    ) -> None:
        self.size, self.scale_factor = size, scale_factor
        self.mode, self.align_corners = mode, align_corners

    def forward(self, input: Array) -> Array:
        options = self.size, self.scale_factor, self.mode, self.align_corners
        return functional.interpolate(input, *options)


class Conv1d(_Conv, axes=1, function=functional.conv1d):
    """`functional.conv1d` as a module with its weight and bias."""


class Conv2d(_Conv, axes=2, function=functional.conv2d):
    """`functional.conv2d` as a module with its weight and bias."""


class Conv3d(_Conv, axes=3, function=functional.conv3d):
    """`functional.conv3d` as a module with its weight and bias."""


class ConvTranspose1d(_ConvTranspose, axes=1, function=functional.conv_transpose1d):
    """`functional.conv_transpose1d` as a module with its weight and bias."""


class ConvTranspose2d(_ConvTranspose, axes=2, function=functional.conv_transpose2d):
    """`functional.conv_transpose2d` as a module with its weight and bias."""


class ConvTranspose3d(_ConvTranspose, axes=3, function=functional.conv_transpose3d):
    """`functional.conv_transpose3d` as a module with its weight and bias."""


class MaxPool1d(_MaxPool, axes=1, function=functional.max_pool1d):
    """`functional.max_pool1d` as a module."""


class MaxPool2d(_MaxPool, axes=2, function=functional.max_pool2d):
    """`functional.max_pool2d` as a module."""


class MaxPool3d(_MaxPool, axes=3, function=functional.max_pool3d):
    """`functional.max_pool3d` as a module."""


class AvgPool1d(_AvgPool, axes=1, function=functional.avg_pool1d):
    """`functional.avg_pool1d` as a module."""


class AvgPool2d(_AvgPool, axes=2, function=functional.avg_pool2d):
    """`functional.avg_pool2d` as a module."""


class AvgPool3d(_AvgPool, axes=3, function=functional.avg_pool3d):
    """`functional.avg_pool3d` as a module."""


class AdaptiveMaxPool1d(_AdaptivePool, axes=1, function=functional.adaptive_max_pool1d):
    """`functional.adaptive_max_pool1d` as a module."""


class AdaptiveMaxPool2d(_AdaptivePool, axes=2, function=functional.adaptive_max_pool2d):
    """`functional.adaptive_max_pool2d` as a module."""


class AdaptiveMaxPool3d(_AdaptivePool, axes=3, function=functional.adaptive_max_pool3d):
    """`functional.adaptive_max_pool3d` as a module."""


class AdaptiveAvgPool1d(_AdaptivePool, axes=1, function=functional.adaptive_avg_pool1d):
    """`functional.adaptive_avg_pool1d` as a module."""


class AdaptiveAvgPool2d(_AdaptivePool, axes=2, function=functional.adaptive_avg_pool2d):
    """`functional.adaptive_avg_pool2d` as a module."""


class AdaptiveAvgPool3d(_AdaptivePool, axes=3, function=functional.adaptive_avg_pool3d):
    """`functional.adaptive_avg_pool3d` as a module."""
