"""Carries what decides rounding in an optimizer's `state_dict`, so that a run resumes bit for bit.

That history says what is compiled, and which numbers and sizes vary. It is an attribute of the
dict, as a module's `_metadata` is. So `torch.save` keeps it, and code that walks or compares the
entries never meets it. The inner dict of states has it too, for a copy of the outer one.
"""

from __future__ import annotations

import base64
import functools
import json
import zlib
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

import winesap as ws

_FORMAT = "winesap-history 1"
_ATTRIBUTE = "winesap_history"


class _Part(NamedTuple):
    save: Callable[[Any], Any]
    load: Callable[[Any, Any], None]


_parts: dict[str, _Part] = {}


def add_part(name: str, save: Callable[[Any], Any], load: Callable[[Any, Any], None]) -> None:
    """Both take the optimizer first. `save` gives JSON's types, or None if there is no history."""
    _parts[name] = _Part(save, load)


def origin_of(device: ws.Device) -> list[str]:
    """Another device rounds otherwise in any case."""
    return [device.name, device.driver]


def _pack(optimizer: Any) -> str | None:
    saved = {name: part.save(optimizer) for name, part in _parts.items()}
    saved = {name: history for name, history in saved.items() if history is not None}
    if not saved:
        return None
    text = json.dumps([[_FORMAT, ws.__version__], saved], separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def _unpack(optimizer: Any, packed: Any) -> None:
    try:
        version, saved = json.loads(zlib.decompress(base64.b64decode(packed)))
        for name, history in dict(saved).items() if version == [_FORMAT, ws.__version__] else ():
            if name in _parts:
                _parts[name].load(optimizer, history)
    except (TypeError, ValueError, zlib.error) as error:
        raise ValueError(
            f"load_state_dict: the attribute {_ATTRIBUTE!r} is damaged; a run resumes with "
            "it set to None too, and may then round otherwise"
        ) from error


def _carrying(entries: Mapping[Any, Any], packed: str) -> OrderedDict[Any, Any]:
    carrier = OrderedDict(entries)
    setattr(carrier, _ATTRIBUTE, packed)
    return carrier


def _history_of(state: Any) -> Any:
    if not isinstance(state, Mapping):
        return None
    inner = getattr(state.get("state"), _ATTRIBUTE, state.get(_ATTRIBUTE))
    return getattr(state, _ATTRIBUTE, inner)


def with_history_as_entry(state: Any) -> Any:
    """For code that may rebuild each dict of the state. PyTorch ignores the entry."""
    packed = _history_of(state)
    return state if packed is None else {**state, _ATTRIBUTE: packed}


def _carry_history(kind: Any) -> None:
    save, load = kind.state_dict, kind.load_state_dict

    @functools.wraps(save)
    def state_dict(optimizer: Any) -> Any:
        state = save(optimizer)
        packed = _pack(optimizer) if type(state) is dict else None
        if packed is None:
            return state
        state = _carrying(state, packed)
        if type(state.get("state")) is dict:
            state["state"] = _carrying(state["state"], packed)
        return state

    @functools.wraps(load)
    def load_state_dict(optimizer: Any, state_dict: Any) -> None:
        if (packed := _history_of(state_dict)) is not None:
            _unpack(optimizer, packed)
        load(optimizer, state_dict)

    kind.state_dict = torch._disable_dynamo(state_dict)
    kind.load_state_dict = torch._disable_dynamo(load_state_dict)


_carry_history(torch.optim.Optimizer)
