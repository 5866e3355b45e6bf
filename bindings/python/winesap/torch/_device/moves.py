"""Moves of a model to and from the device, after which it trains on as before.

`Module.to` keeps a parameter, with its hooks, its gradient and its ties, only where PyTorch allows
`parameter.data = moved`. It does so between the devices that it was built with, and asks an op
about the others.
"""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch

from winesap.torch._device.calls import leaves, map_values
from winesap.torch._device.memory import is_ours

# How many times a tensor may have changed its device, and that count at each optimizer's last step.
_moves = 0
_moves_seen: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def _is_dense(tensor: Any) -> bool:
    is_subclass = torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
    is_special = is_subclass or tensor.is_nested or tensor.is_quantized
    return tensor.layout is torch.strided and not is_special


def can_take_data(tensor: Any, data: Any) -> bool:
    """The kernel of `_has_compatible_shallow_copy_type`."""
    global _moves
    # A lazy module's parameter refuses most questions.
    with torch._C.DisableTorchFunction():
        _moves += tensor.device != data.device
        if torch._C._dispatch_keys(tensor) == torch._C._dispatch_keys(data):
            return True
        return _is_dense(tensor) and _is_dense(data)


def _is_left_behind(parameter: Any, value: Any) -> bool:
    return isinstance(value, torch.Tensor) and is_ours(value) != is_ours(parameter)


def _beside(parameter: Any, value: Any) -> Any:
    return value.to(parameter.device) if _is_left_behind(parameter, value) else value


def move_state(optimizer: Any) -> None:
    """Brings an optimizer's state to its parameters, by the rule of its `load_state_dict`."""
    if _moves_seen.get(optimizer) == _moves:
        return
    for group in optimizer.param_groups:
        counts_on_host = not (group.get("fused") or group.get("capturable"))
        for parameter in group["params"]:
            state = optimizer.state.get(parameter, {})
            for name in state.keys() - ({"step"} if counts_on_host else set()):
                if any(_is_left_behind(parameter, x) for x in leaves(state[name])):
                    state[name] = map_values(functools.partial(_beside, parameter), state[name])
    _moves_seen[optimizer] = _moves
