"""Elements on their way to and from the device's tensors."""

from __future__ import annotations

from typing import Any

import torch

from winesap._array import Array
from winesap.torch import _exchange as exchange
from winesap.torch import _strides as strides
from winesap.torch._device.memory import (
    Cell,
    Layout,
    carrier_of,
    cell_of,
    flat_layout,
    home,
    layout_of,
    tensor_for,
)
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._strides import Geometry


def _holding(array: Array, layout: Layout) -> Any:
    with tape.lock:
        return tensor_for(Cell(layout, array, None))


def wrap(array: Array) -> Any:
    """A new contiguous tensor of the device."""
    steps = strides.dense_strides(array.shape, range(array.ndim))
    return _holding(array, layout_of(Geometry(array.shape, steps), TO_TORCH[array.dtype]))


def copy_of(tensor: torch.Tensor) -> Any:
    """As `clone`, but not on the tape."""
    return _holding(array_of(tensor), layout_of(Geometry.of(tensor).packed(), tensor.dtype))


def array_of(tensor: torch.Tensor) -> Array:
    """The present elements. Their work is started, and not waited for."""
    cell = cell_of(tensor)
    if cell.layout.dtype != tensor.dtype:
        retype(cell, tensor.dtype)
    with home():
        return strides.read(tape.contents(cell), cell.layout.geometry, Geometry.of(tensor))


def to_device(tensor: torch.Tensor) -> Any:
    layout = layout_of(Geometry.of(tensor).packed(), tensor.dtype)
    tape.note_upload(layout.size_bytes)
    with home():
        array = exchange.upload(
            tensor.resolve_conj().view(carrier_of(tensor.dtype)) if tensor.is_complex() else tensor
        )
    return _holding(array, layout)


@reading
def to_host(tensor: torch.Tensor) -> Any:
    """A copy with the same order of axes in memory."""
    packed = Geometry.of(tensor).packed()
    host = torch.empty_strided(packed.shape, packed.strides, dtype=tensor.dtype, device="cpu")
    if packed.size == 0:
        return host
    # PyTorch conjugates and negates views by a flag, and leaves their memory as it is.
    elements = exchange.download(array_of(tensor)).view(tensor.dtype)
    elements = elements.conj() if tensor.is_conj() else elements
    return host.copy_(-elements if tensor.is_neg() else elements)


@reading
def bytes_of(cell: Cell) -> Any:
    """A copy of the whole storage on the CPU, as uint8."""
    geometry = cell.layout.geometry
    if geometry.size == 0:
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    with home():
        flat = strides.read(tape.contents(cell), geometry, Geometry((geometry.size,), (1,)))
    return exchange.download(flat).view(torch.uint8)


def refill(cell: Cell, data: torch.Tensor, dtype: torch.dtype) -> None:
    """Replaces the whole storage by these bytes, with zeros up to a whole element."""
    size = -(-len(data) // dtype.itemsize)
    elements = torch.zeros(size, dtype=dtype, device="cpu")
    elements.view(torch.uint8)[: len(data)] = data
    layout = flat_layout(size, dtype)
    with tape.lock, home():
        tape.flush()
        cell.layout, cell.array = layout, exchange.upload(elements.view(carrier_of(dtype)))
        cell.maker = None


def retype(cell: Cell, dtype: torch.dtype) -> None:
    """A cell has one dtype at a time. `view(dtype)` and `torch.load` change it through the host."""
    refill(cell, bytes_of(cell), dtype)
