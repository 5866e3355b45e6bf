"""Tensors of the device. PyTorch holds their sizes and strides, and a cell their elements."""

from __future__ import annotations

import functools
from typing import Any

import torch

import winesap as ws
from winesap import _core
from winesap._core import DType, TorchCell, TorchElement
from winesap.torch._dtypes import from_torch

NAME = "winesap"
# This spelling is known before the name has been registered.
DEVICE = torch.device("privateuseone", 0)


@functools.cache
def home() -> ws.Device:
    """What stands behind the device: Winesap's default when it is first used."""
    return ws.device()


def is_carried(dtype: torch.dtype) -> bool:
    """Whether the device holds only the bits of such numbers, and leaves their work to the CPU."""
    if dtype is torch.float64:
        return not _core.supports(home().id, DType.float64)
    return bool(dtype.is_complex)


def carrier_of(dtype: torch.dtype) -> torch.dtype:
    """No element has 16 bytes, so a tensor of complex128 is a view of one of float64."""
    return torch.int64 if dtype.itemsize == 8 and is_carried(dtype) else dtype


@functools.cache
def element_of(dtype: torch.dtype) -> TorchElement:
    """Refuses a dtype that no tensor of the device can have."""
    return TorchElement(dtype, from_torch(carrier_of(dtype)))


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
