"""Pinned memory, for which PyTorch would ask the device for an allocator.

An upload copies its bytes before it returns, from any memory. So a pinned tensor is an ordinary one
whose storage remembers the request.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from winesap import _core

aten = torch.ops.aten
_MARK = "_winesap_is_pinned"
_FUNCTIONS = """arange bartlett_window blackman_window empty empty_like empty_permuted empty_strided
eye full full_like hamming_window hann_window kaiser_window linspace logspace normal ones ones_like
rand rand_like randint randint_like randn randn_like randperm scalar_tensor tensor tril_indices
triu_indices zeros zeros_like"""
_METHODS = "new_empty new_empty_strided new_full new_ones new_zeros"


def _marked(tensor: torch.Tensor) -> torch.Tensor:
    if type(tensor) is torch.Tensor and not torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        if not tensor.is_cpu:
            raise RuntimeError(f"only CPU tensors can be pinned, and this is on {tensor.device}")
        setattr(tensor.untyped_storage(), _MARK, True)
    return tensor


def _make(
    factory: Callable[..., Any], owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    given = (owner, *args) if isinstance(owner, torch.Tensor) else args
    return _marked(factory(*given, **kwargs | {"pin_memory": False}))


def _is_pinned(x: torch.Tensor, device: object = None) -> bool:
    return hasattr(x.untyped_storage(), _MARK)


# By op and dispatch key.
OVERRIDES: dict[tuple[Any, str], Callable[..., Any]] = {
    (aten._pin_memory.default, "CPU"): lambda x, device=None: _marked(x.clone()),
    (aten.is_pinned.default, "CPU"): _is_pinned,
}


def apply() -> None:
    factories = [getattr(torch._C._VariableFunctions, name) for name in _FUNCTIONS.split()]
    factories += [getattr(torch._C.TensorBase, name) for name in _METHODS.split()]
    for factory in factories:
        make = functools.partial(_make, factory)
        _core.intercept_torch_calls(
            factory, make, _core.TorchTrigger.pin_memory, set(), torch.device
        )
