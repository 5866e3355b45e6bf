"""Carries the tape's history in an optimizer's `state_dict`, so that a run resumes bit for bit.

The history says what is compiled, and which numbers and sizes vary, all of which decides rounding.
It is one more entry at the top, a tensor of bytes, which PyTorch's own `load_state_dict` ignores.
"""

from __future__ import annotations

import functools
import json
import zlib
from typing import Any

import torch

import winesap as ws
from winesap.torch._device.memory import NAME, home, is_ours
from winesap.torch._device.tape import tape

_FORMAT = "winesap-tape-history 1"


def _origin() -> list[str]:
    """Another version or device rounds otherwise in any case."""
    return [_FORMAT, ws.__version__, home().name, home().driver]


def _pack() -> torch.Tensor:
    text = json.dumps([_origin(), tape.save_history()], separators=(",", ":"))
    return torch.frombuffer(bytearray(zlib.compress(text.encode(), 1)), dtype=torch.uint8).clone()


def _unpack(packed: Any) -> None:
    try:
        origin, history = json.loads(zlib.decompress(packed.cpu().numpy().tobytes()))
        if origin == _origin():
            tape.load_history(history)
    except (AttributeError, TypeError, ValueError, zlib.error) as error:
        raise ValueError(
            f"load_state_dict: the entry {NAME!r} is damaged; a run resumes without it too, and "
            "may then round otherwise"
        ) from error


def _trains_on_device(optimizer: Any) -> bool:
    return any(is_ours(x) for group in optimizer.param_groups for x in group["params"])


def _return_counts_to_host(optimizer: Any) -> None:
    """`map_location` moves them with the rest, and the step would then be another program."""
    for group in optimizer.param_groups:
        if group.get("fused") or group.get("capturable"):
            continue
        for state in (optimizer.state.get(x, {}) for x in group["params"]):
            if isinstance(state, dict) and is_ours(state.get("step")):
                state["step"] = state["step"].cpu()


def _carry_history(kind: Any) -> None:
    save, load = kind.state_dict, kind.load_state_dict

    @functools.wraps(save)
    def state_dict(optimizer: Any) -> Any:
        state = save(optimizer)
        if isinstance(state, dict) and _trains_on_device(optimizer) and tape.has_history:
            state[NAME] = _pack()
        return state

    @functools.wraps(load)
    def load_state_dict(optimizer: Any, state_dict: Any) -> None:
        if NAME in state_dict and _trains_on_device(optimizer):
            _unpack(state_dict[NAME])
        load(optimizer, state_dict)
        _return_counts_to_host(optimizer)

    kind.state_dict = torch._disable_dynamo(state_dict)
    kind.load_state_dict = torch._disable_dynamo(load_state_dict)


def apply() -> None:
    _carry_history(torch.optim.Optimizer)
