"""Pooling. The margins of "same" count neither in a maximum nor in an average."""

from __future__ import annotations

import math

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._dtypes import INTEGRAL
from winesap.keras._backend.nn import layout
from winesap.keras._backend.nn.layout import PerAxis
from winesap.keras._backend.operands import Data, floating, ints, tensor, widened


class _Windows:
    def __init__(self, x: Array, pool_size: PerAxis, strides: PerAxis | None, padding: str) -> None:
        self.size = layout.per_axis("pool_size", pool_size, x.ndim - 2)
        steps = self.size if strides is None else layout.per_axis("strides", strides, x.ndim - 2)
        self.margins = layout.margins_for(padding, x, self.size, steps)
        self.even = layout.even_padding(self.margins)
        counts_padding = not any(self.even or ())
        self.options = _core.PoolOptions(steps, self.even or [0], [1], False, counts_padding)


def max_pool(
    inputs: Data,
    pool_size: PerAxis,
    strides: PerAxis | None = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Array:
    x = layout.to_core(tensor(inputs), data_format)
    windows = _Windows(x, pool_size, strides, padding)
    if not windows.even:
        x = layout.padded(x, windows.margins, ws.iinfo(x).min if x.dtype in INTEGRAL else -math.inf)
    return layout.from_core(_core.max_pool(x, windows.size, windows.options), data_format)


def average_pool(
    inputs: Data,
    pool_size: PerAxis,
    strides: PerAxis | None = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Array:
    x = layout.to_core(floating(inputs), data_format)
    windows = _Windows(x, pool_size, strides, padding)
    if windows.even:
        return layout.from_core(_core.avg_pool(x, windows.size, windows.options), data_format)
    wide = widened(x)
    with_zeros, share_inside = (
        _core.avg_pool(layout.padded(part, windows.margins), windows.size, windows.options)
        for part in (wide, ws.ones_like(wide[:1, :1]))
    )
    return layout.from_core(tensor(with_zeros / share_inside, x.dtype), data_format)


def adaptive_average_pool(
    inputs: Data, output_size: PerAxis, data_format: str | None = None
) -> Array:
    x = layout.to_core(floating(inputs), data_format)
    return layout.from_core(_core.adaptive_avg_pool(x, ints(output_size)), data_format)


def adaptive_max_pool(inputs: Data, output_size: PerAxis, data_format: str | None = None) -> Array:
    x = layout.to_core(tensor(inputs), data_format)
    return layout.from_core(_core.adaptive_max_pool(x, ints(output_size)), data_format)
