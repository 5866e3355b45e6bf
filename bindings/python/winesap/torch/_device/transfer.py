"""Elements on their way to and from the device's tensors."""

from __future__ import annotations

import functools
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
from winesap.torch._strides import dense_strides, memory_order

_CPU = torch.device("cpu")


@functools.lru_cache(1024)
def _layout(shape: torch.Size, strides: tuple[int, ...]) -> tuple[list[int], tuple[int, ...]]:
    """The order of the axes in memory, and the strides of a copy with no gaps."""
    order = memory_order(shape, strides)
    return order, dense_strides(shape, order)


def _order_of(tensor: torch.Tensor) -> list[int]:
    return _layout(tensor.shape, tensor.stride())[0]


def wrap(array: Array) -> Any:
    """A new contiguous tensor of the device."""
    return TorchCell.holding(array, range(array.ndim), element_of(TO_TORCH[array.dtype]))


def copy_of(tensor: torch.Tensor) -> Any:
    """As `clone`, but not on the tape."""
    return TorchCell.holding(array_of(tensor), _order_of(tensor), element_of(tensor.dtype))


def array_of(tensor: torch.Tensor) -> Array:
    """The present elements. Their work is started, and not waited for."""
    cell = cell_of(tensor)
    if cell.dtype != tensor.dtype:
        retype(tensor)
    return tape.read(cell, tensor)


def flat_contents(cell: TorchCell) -> Array:
    """The whole storage, as it lies in memory."""
    return _core.reshape(_core.permute_dims(tape.contents(cell), cell.order), [cell.size])


def to_device(tensor: torch.Tensor) -> Any:
    if tensor.dtype is torch.complex128:
        pairs = torch.view_as_real(tensor.resolve_conj())
        return torch.view_as_complex(to_device(pairs))
    plain = tensor.resolve_conj().resolve_neg().contiguous()
    return tape.upload(plain, _order_of(tensor), element_of(tensor.dtype))


@reading
def to_host(tensor: torch.Tensor) -> Any:
    """A copy with the same order of axes in memory."""
    if tensor.dtype is torch.complex128:
        if tensor.is_conj():
            return to_host(tensor.conj()).conj_physical()
        return torch.view_as_complex(to_host(torch.view_as_real(tensor)))
    shape = tensor.shape
    strides = _layout(shape, tensor.stride())[1]
    host = torch.empty_strided(shape, strides, dtype=tensor.dtype, device=_CPU)
    if 0 in shape:
        return host
    # PyTorch conjugates and negates views by a flag, and leaves their memory as it is.
    is_plain = host.is_contiguous() and not (tensor.is_conj() or tensor.is_neg())
    elements = host if is_plain else host.new_empty(host.shape)
    while not tape.download(tensor, elements):
        retype(tensor)
    if is_plain:
        return host
    elements = elements.conj() if tensor.is_conj() else elements
    return host.copy_(-elements if tensor.is_neg() else elements)


@reading
def item_of(tensor: torch.Tensor) -> Any:
    number = tape.item(tensor)
    return to_host(tensor).item() if number is None else number


@reading
def bytes_of(cell: TorchCell) -> Any:
    """A copy of the whole storage on the CPU, as uint8."""
    if cell.size == 0:
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    return exchange.download(flat_contents(cell)).view(torch.uint8)


def refill(
    cell: TorchCell, data: torch.Tensor, dtype: torch.dtype, like: torch.Tensor | None = None
) -> None:
    """Replaces the whole storage by these bytes, with zeros up to a whole element.

    The array takes the form of `like`, if that fills the storage. So a tensor that was loaded is
    part of the same programs as the one that was saved.
    """
    size = -(-len(data) // dtype.itemsize)
    elements = torch.zeros(size, dtype=dtype, device="cpu")
    elements.view(torch.uint8)[: len(data)] = data
    order, element = [0], element_of(dtype)
    elements = elements.view(carrier_of(dtype))
    if like is not None and like.numel() == size and _is_dense(like):
        order, elements = _order_of(like), elements.as_strided(like.shape, like.stride())
    with home():
        tape.refill(cell, exchange.upload(elements), order, element)
    cell.forget_maker()


def _is_dense(tensor: torch.Tensor) -> bool:
    strides = tensor.stride()
    return not tensor.storage_offset() and bool(strides == _layout(tensor.shape, strides)[1])


def retype(tensor: torch.Tensor) -> None:
    """Gives a tensor's cell its dtype, through the host, after `view(dtype)` or `torch.load`."""
    cell = cell_of(tensor)
    refill(cell, bytes_of(cell), tensor.dtype, tensor)
