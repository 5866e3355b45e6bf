"""Elements on their way between PyTorch's CPU tensors and arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._dtypes import from_torch


def upload(tensor: torch.Tensor) -> Array:
    """A copy on the default device."""
    dtype = from_torch(tensor.dtype)
    if tensor.numel() == 0:
        return _core.full(tensor.shape, 0, dtype)
    return _core.import_elements(tensor.detach().resolve_neg().contiguous())


def download(array: Array) -> torch.Tensor:
    """Waits, and gives a contiguous copy, whose storage cannot be resized."""
    return torch.from_dlpack(_core.copy_elements(array).__dlpack__())


def share(tensor: torch.Tensor) -> Array:
    """An array of Winesap's CPU over the memory of a contiguous tensor, or else a copy."""
    shared = _core.borrow_elements(tensor.resolve_neg())
    return upload(tensor) if shared is None else shared


class _Writable:
    def __init__(self, elements: np.ndarray[Any, Any]) -> None:
        self._owner = elements
        interface = elements.__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], False)}


def give(array: Array) -> torch.Tensor:
    """A tensor over the memory of an array of Winesap's CPU, which nothing else may use again."""
    if array.dtype is DType.bfloat16 or array.size == 0:
        return download(array)
    return torch.from_numpy(np.asarray(_Writable(array._elements())))
