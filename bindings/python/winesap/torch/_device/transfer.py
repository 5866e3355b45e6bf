"""Elements on their way to and from the device's tensors."""

from __future__ import annotations

from typing import Any

import torch

from winesap import _core
from winesap._array import Array
from winesap._core import TorchCell
from winesap.torch import _exchange as exchange
from winesap.torch._device.memory import carrier_of, cell_of, element_of, home
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._strides import dense_strides, order_of


def wrap(array: Array) -> Any:
    """A new contiguous tensor of the device."""
    return TorchCell.holding(array, range(array.ndim), element_of(TO_TORCH[array.dtype]))


def copy_of(tensor: torch.Tensor) -> Any:
    """As `clone`, but not on the tape."""
    return TorchCell.holding(array_of(tensor), order_of(tensor), element_of(tensor.dtype))


def array_of(tensor: torch.Tensor) -> Array:
    """The present elements. Their work is started, and not waited for."""
    cell = cell_of(tensor)
    if cell.dtype != tensor.dtype:
        retype(cell, tensor.dtype)
    return tape.read(cell, tensor)


def flat_contents(cell: TorchCell) -> Array:
    """The whole storage, as it lies in memory."""
    return _core.reshape(_core.permute_dims(tape.contents(cell), cell.order), [cell.size])


def to_device(tensor: torch.Tensor) -> Any:
    element = element_of(tensor.dtype)
    tape.note_upload(tensor.numel() * tensor.element_size())
    with home():
        array = exchange.upload(
            tensor.resolve_conj().view(carrier_of(tensor.dtype)) if tensor.is_complex() else tensor
        )
    return TorchCell.holding(array, order_of(tensor), element)


@reading
def to_host(tensor: torch.Tensor) -> Any:
    """A copy with the same order of axes in memory."""
    strides = dense_strides(tensor.shape, order_of(tensor))
    host = torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype, device="cpu")
    if tensor.numel() == 0:
        return host
    # PyTorch conjugates and negates views by a flag, and leaves their memory as it is.
    elements = exchange.download(array_of(tensor)).view(tensor.dtype)
    elements = elements.conj() if tensor.is_conj() else elements
    return host.copy_(-elements if tensor.is_neg() else elements)


@reading
def bytes_of(cell: TorchCell) -> Any:
    """A copy of the whole storage on the CPU, as uint8."""
    if cell.size == 0:
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    return exchange.download(flat_contents(cell)).view(torch.uint8)


def refill(cell: TorchCell, data: torch.Tensor, dtype: torch.dtype) -> None:
    """Replaces the whole storage by these bytes, with zeros up to a whole element."""
    size = -(-len(data) // dtype.itemsize)
    elements = torch.zeros(size, dtype=dtype, device="cpu")
    elements.view(torch.uint8)[: len(data)] = data
    element = element_of(dtype)
    with home():
        tape.refill(cell, exchange.upload(elements.view(carrier_of(dtype))), element)
    cell.forget_maker()


def retype(cell: TorchCell, dtype: torch.dtype) -> None:
    """A cell has one dtype at a time. `view(dtype)` and `torch.load` change it through the host."""
    refill(cell, bytes_of(cell), dtype)
