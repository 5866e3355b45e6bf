"""Tensors of the device. PyTorch holds their sizes and strides, and a cell their elements."""

from __future__ import annotations

import functools
from typing import Any

import torch

import winesap as ws
from winesap import _core
from winesap._core import TorchCell, TorchElement
from winesap.errors import DTypeError
from winesap.torch._dtypes import from_torch

NAME = "winesap"


@functools.cache
def home() -> ws.Device:
    """What stands behind the device: Winesap's default when it is first used."""
    return ws.device()


def carrier_of(dtype: torch.dtype) -> torch.dtype:
    """The device holds complex numbers as their bits, and leaves all work on them to the CPU."""
    return torch.int64 if dtype is torch.complex64 else dtype


@functools.cache
def element_of(dtype: torch.dtype) -> TorchElement:
    """Refuses a dtype that no tensor of the device can have."""
    stored = from_torch(carrier_of(dtype))
    if not _core.supports(home().id, stored):
        raise DTypeError(f"{home()} has no {dtype}; convert to float32, or use the CPU")
    return TorchElement(dtype, stored, dtype.is_complex)


def has_cell(storage: Any) -> bool:
    return storage.device.type == NAME and TorchCell.at(storage.data_ptr()) is not None


def cell_in(storage: Any) -> TorchCell:
    cell = TorchCell.at(storage.data_ptr())
    if cell is None:
        raise RuntimeError(f"a tensor's storage was not made by {NAME}")
    return cell


def cell_of(tensor: torch.Tensor) -> TorchCell:
    return cell_in(tensor.untyped_storage())


def is_ours(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == NAME
