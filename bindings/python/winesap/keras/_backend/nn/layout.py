"""Between Keras's data formats and paddings, and the core's [batch, channels, space...].

The moves are views. The core moves the channels last again, so in the usual format they cancel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from keras.src.backend.config import standardize_data_format

from winesap import _core
from winesap._array import Array
from winesap.errors import ShapeError
from winesap.keras._backend.operands import ints, require_choice

PerAxis: TypeAlias = int | Sequence[int]
Margins: TypeAlias = list[tuple[int, int]]


def is_channels_last(data_format: str | None) -> bool:
    return bool(standardize_data_format(data_format) == "channels_last")


def to_core(x: Array, data_format: str | None) -> Array:
    if x.ndim < 3:
        raise ShapeError(f"the input {x.shape} must have a batch, channels and a spatial axis")
    if not is_channels_last(data_format):
        return x
    return _core.permute_dims(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])


def from_core(x: Array, data_format: str | None) -> Array:
    return _core.permute_dims(x, [0, *range(2, x.ndim), 1]) if is_channels_last(data_format) else x


def per_axis(name: str, given: PerAxis, count: int) -> list[int]:
    values = ints(given)
    if len(values) not in (1, count):
        raise ShapeError(f"`{name}` is {given}, and must be one number or {count}")
    return values if len(values) == count else values * count


def margins_for(padding: str, x: Array, spans: Sequence[int], strides: Sequence[int]) -> Margins:
    """With "same" a window starts at every stride, and an odd margin is longer at the end."""
    require_choice("padding", padding.lower(), ("valid", "same"))
    if padding.lower() == "valid":
        return [(0, 0)] * len(spans)
    if min(strides) < 1:
        raise ShapeError(f"`strides` must be 1 or more, and are {strides}")
    totals = (
        _core.larger(span - 1 - (length - 1) % stride, 0)
        for length, span, stride in zip(x.shape[2:], spans, strides, strict=True)
    )
    return [(total // 2, total - total // 2) for total in totals]


def vary(margins: Margins) -> bool:
    """Whether they change with the size of the input. A choice by their values would then take a
    trace for each combination of odd and even lengths in all the layers.
    """
    return any(type(width) is not int for margin in margins for width in margin)


def even_padding(margins: Margins) -> list[int] | None:
    """The core's padding, which is the same on both sides, if these margins are."""
    is_even = not vary(margins) and all(a == b for a, b in margins)
    return [before for before, _ in margins] if is_even else None


def padded(x: Array, margins: Margins, value: float = 0) -> Array:
    """Pads with the channels last, which leaves no transpose between the pad and its reader."""
    images = _core.pad(from_core(x, "channels_last"), [(0, 0), *margins, (0, 0)], value)
    return to_core(images, "channels_last")
