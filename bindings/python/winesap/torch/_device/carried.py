"""The ops on dtypes that the device only holds: complex numbers, and on a GPU float64."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from winesap.torch._device.calls import leaves
from winesap.torch._device.memory import is_carried, is_ours


def has_complex(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    kinds = [x.dtype if isinstance(x, torch.Tensor) else x for x in leaves((args, kwargs))]
    dtypes = (x for x in kinds if isinstance(x, torch.dtype))
    return any(x.is_complex for x in dtypes) or any(isinstance(x, complex) for x in kinds)


def _is_held(value: object) -> bool:
    if isinstance(value, torch.Tensor):
        return is_carried(value.dtype) and (value.is_complex() or is_ours(value))
    return is_carried(value) if isinstance(value, torch.dtype) else isinstance(value, complex)


def has_carried(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """A float64 scalar on the CPU does not count, as it may yet be narrowed."""
    return any(map(_is_held, leaves((args, kwargs))))


def is_carried_scalar(value: Any) -> bool:
    is_scalar = isinstance(value, torch.Tensor) and value.ndim == 0
    return is_scalar and value.dtype is torch.float64 and is_carried(torch.float64)


def narrows_scalars(arguments: Any, written: Sequence[Any]) -> bool:
    """Whether narrower floats decide the dtype of the work, and so of its float64 scalars."""
    tensors = [x for x in leaves(arguments) if is_ours(x) and x.ndim] + list(written)
    floats = [x.dtype for x in tensors if x.is_floating_point() or x.is_complex()]
    return bool(floats) and not any(map(is_carried, floats))
