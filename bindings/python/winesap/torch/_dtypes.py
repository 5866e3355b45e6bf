"""PyTorch's dtypes and Winesap's."""

from __future__ import annotations

import torch

from winesap._core import DType
from winesap.errors import DTypeError

TO_TORCH = {dtype: getattr(torch, dtype.name) for dtype in DType if hasattr(torch, dtype.name)}
_FROM_TORCH: dict[torch.dtype, DType] = {theirs: ours for ours, theirs in TO_TORCH.items()}


def from_torch(dtype: torch.dtype) -> DType:
    if dtype not in _FROM_TORCH:
        raise DTypeError(f"Winesap has no {dtype}; keep tensors of this dtype on the CPU")
    return _FROM_TORCH[dtype]
