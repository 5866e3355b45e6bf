"""Carries the tape's history in an optimizer's `state_dict`, so that a run resumes bit for bit.

The history says what is compiled, and which numbers and sizes vary, all of which decides rounding.
It is an attribute of the dict, as a module's `_metadata` is. So `torch.save` keeps it, and code
that walks or compares the entries never meets it.
"""

from __future__ import annotations

import base64
import functools
import json
import zlib
from collections import OrderedDict
from typing import Any

import torch

import winesap as ws
from winesap.torch._device.memory import home, is_ours
from winesap.torch._device.tape import tape

_FORMAT = "winesap-tape-history 1"
_ATTRIBUTE = "winesap_history"


def _origin() -> list[str]:
    """Another version or device rounds otherwise in any case."""
    return [_FORMAT, ws.__version__, home().name, home().driver]


def _pack() -> str:
    text = json.dumps([_origin(), tape.save_history()], separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def _unpack(packed: Any) -> None:
    try:
        origin, history = json.loads(zlib.decompress(base64.b64decode(packed)))
        if origin == _origin():
            tape.load_history(history)
    except (TypeError, ValueError, zlib.error) as error:
        raise ValueError(
            f"load_state_dict: the attribute {_ATTRIBUTE!r} is damaged; a run resumes from "
            "dict(state) too, and may then round otherwise"
        ) from error


def _trains_on_device(optimizer: Any) -> bool:
    return any(is_ours(x) for group in optimizer.param_groups for x in group["params"])


def _return_counts_to_host(optimizer: Any) -> None:
    """`map_location` moves them with the rest, and the step would then be another program."""
    # Where another optimizer keeps its counts is its own affair.
    if not type(optimizer).step.__module__.startswith("torch.optim."):
        return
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
        if type(state) is dict and _trains_on_device(optimizer) and tape.has_history:
            state = OrderedDict(state)
            setattr(state, _ATTRIBUTE, _pack())
        return state

    @functools.wraps(load)
    def load_state_dict(optimizer: Any, state_dict: Any) -> None:
        if hasattr(state_dict, _ATTRIBUTE) and _trains_on_device(optimizer):
            _unpack(getattr(state_dict, _ATTRIBUTE))
        load(optimizer, state_dict)
        _return_counts_to_host(optimizer)

    kind.state_dict = torch._disable_dynamo(state_dict)
    kind.load_state_dict = torch._disable_dynamo(load_state_dict)


def apply() -> None:
    _carry_history(torch.optim.Optimizer)
