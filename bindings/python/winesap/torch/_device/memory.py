"""Tensors of the device. PyTorch holds their sizes and strides, and a cell their elements.

Each storage has one cell, so views alias exactly as they do on the CPU.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import Any

import torch

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap.errors import DTypeError
from winesap.torch._dtypes import from_torch
from winesap.torch._strides import Geometry

NAME = "winesap"


@functools.cache
def home() -> ws.Device:
    """What stands behind the device: Winesap's default when it is first used."""
    return ws.device()


def carrier_of(dtype: torch.dtype) -> torch.dtype:
    """The device holds complex numbers as their bits, and leaves all work on them to the CPU."""
    return torch.int64 if dtype is torch.complex64 else dtype


class Layout:
    """The shape in which a cell holds its elements, and how they would lie in the storage."""

    def __init__(self, geometry: Geometry, dtype: torch.dtype) -> None:
        self.geometry, self.dtype, self.own_dtype = geometry, dtype, from_torch(carrier_of(dtype))
        if not _core.supports(home().id, self.own_dtype):
            raise DTypeError(f"{home()} has no {dtype}; convert to float32, or use the CPU")
        self.size_bytes = geometry.size * dtype.itemsize
        rank = len(geometry.shape)
        self._numbers = (ctypes.c_int64 * (2 * rank))(*geometry.shape, *geometry.strides)
        shape = ctypes.addressof(self._numbers)
        kind, bits = (
            _COMPLEX if dtype.is_complex else _dlpack_kind(self.own_dtype),
            8 * dtype.itemsize,
        )
        # DLPack's DLTensor, after its address.
        self.description = struct.pack(
            "=iiiBBHQQQ", _EXTERNAL_DEVICE, 0, rank, kind, bits, 1, shape, shape + 8 * rank, 0
        )


def _dlpack_kind(dtype: DType) -> int:
    if dtype in FLOATING:
        return 4 if dtype is DType.bfloat16 else 2
    return 6 if dtype is DType.bool else int(dtype.name.startswith("u"))


# One object for each layout, since it is hashed for every argument of every op.
layout_of = functools.lru_cache(maxsize=4096)(Layout)


def flat_layout(size: int, dtype: torch.dtype) -> Layout:
    return layout_of(Geometry((size,), (1,)), dtype)


class Cell:
    """`array` is None while the work that writes it is on the tape, or if that work failed."""

    __slots__ = ("__weakref__", "array", "layout", "maker", "slot")

    def __init__(
        self, layout: Layout, array: Array | None, slot: int | None, maker: object = None
    ) -> None:
        self.layout, self.array, self.slot = layout, array, slot
        # The backward pass or composite op that made it, or BLANK.
        self.maker = maker


# The maker of a cell that was made by `empty` and has not been written.
BLANK = object()


# Codes of DLPack.
_EXTERNAL_DEVICE = 12
_COMPLEX = 5
# Libraries tell storages apart by address, so each gets one of its own, where no memory can be.
_FIRST_ADDRESS = 1 << 54
_next_address = 0
# PyTorch looks in this for a deleter whenever a storage dies, so it is never freed.
_managed = ctypes.create_string_buffer(64)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_managed))
_describe = functools.partial(struct.Struct("=Q40s").pack_into, _managed, 0)
_capsule = functools.partial(_core.dlpack_capsule, ctypes.addressof(_managed))


def tensor_for(cell: Cell) -> Any:
    """A tensor with a new storage. The caller holds the tape's lock.

    Of the ways that Python has to make one, only DLPack gives the storage its true size, which
    PyTorch's own views check.
    """
    global _next_address
    _describe(_FIRST_ADDRESS + _next_address, cell.layout.description)
    _next_address = (_next_address + (cell.layout.size_bytes | 255) + 1) % _FIRST_ADDRESS
    tensor = torch._C._from_dlpack(_capsule())
    tensor.untyped_storage().cell = cell
    return tensor


def cell_of(tensor: torch.Tensor) -> Cell:
    cell: Cell = tensor.untyped_storage().cell
    return cell


def is_ours(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == NAME
