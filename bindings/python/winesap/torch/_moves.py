"""Lets parameters stay the same objects when a module moves to or from the device, as on CUDA.

PyTorch would make a new parameter for each place that holds one. That unties shared weights, such
as a language model's embedding and its head, and leaves an optimizer with the old ones.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from winesap.torch._memory import is_ours


class _Conversion:
    """One call of `Module.to` or the like, on its way through the tree of modules."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._moved: dict[int, tuple[Any, Any]] = {}

    def __call__(self, tensor: Any) -> Any:
        return self._function(tensor)

    def settle(self, old: Any, new: Any) -> Any:
        """The parameter that every holder of `old` gets."""
        if id(old) not in self._moved:
            self._moved[id(old)] = (old, _take_over(old, new))
        return self._moved[id(old)][1]


def _take_over(old: Any, new: Any) -> Any:
    vars(new).update(vars(old))
    try:
        torch.utils.swap_tensors(old, new)
    except RuntimeError:
        # A compiled graph, or one of autograd, still watches it.
        return new
    return old


def apply() -> None:
    theirs = torch.nn.Module._apply

    @functools.wraps(theirs)
    def convert(module: Any, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        conversion = fn if isinstance(fn, _Conversion) else _Conversion(fn)
        before = dict(module._parameters)
        theirs(module, conversion, recurse)
        for name, old in before.items():
            new = module._parameters[name]
            if new is not old and (is_ours(old) or is_ours(new)) and type(old) is type(new):
                module._parameters[name] = conversion.settle(old, new)
        return module

    torch.nn.Module._apply = convert
