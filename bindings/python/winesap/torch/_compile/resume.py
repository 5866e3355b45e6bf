"""The back end's part of a run's history: the sizes that Dynamo has seen, and its own programs.

Dynamo traces a function for its first sizes, and with symbols once they have changed. A resumed
process must start from the graph that the unbroken run has reached.
"""

from __future__ import annotations

import dataclasses
import importlib
import weakref
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import torch

import winesap as ws
from winesap import _core
from winesap.torch._history import add_part, origin_of


class SharedJit:
    """Runs the segments with one name on CPU tensors. They have one history."""

    def __init__(self, device: ws.Device) -> None:
        self.device, self.jit = device, _core.TorchJit("a graph of torch.compile")

    def save(self) -> Any:
        with self.device:
            return self.jit.save_history()

    def load(self, history: Any) -> None:
        with self.device:
            self.jit.load_history(history)


_jits: weakref.WeakValueDictionary[str, SharedJit] = weakref.WeakValueDictionary()
# Loaded for segments that have not been made yet.
_waiting: dict[str, Any] = {}
# The graphs that the back end has made, while Dynamo keeps them.
graphs: weakref.WeakSet[object] = weakref.WeakSet()


def jit_for(segment_name: str, device: ws.Device) -> SharedJit:
    name = " ".join([segment_name, device.kind, *origin_of(device)])
    shared = _jits.get(name)
    if shared is None or shared.device != device:
        shared = _jits[name] = SharedJit(device)
        if name in _waiting:
            shared.load(_waiting.pop(name))
    return shared


def _profiler() -> Any:
    """Where Dynamo keeps the sizes of each function's inputs. PyTorch 2.2 hides them."""
    try:
        return importlib.import_module("torch._dynamo.pgo")
    except ImportError:
        return None


def _encode(value: Any) -> Any:
    """An entry is made of integers, tuples, enums and dataclasses."""
    if isinstance(value, tuple):
        return list(map(_encode, value))
    if value is None or isinstance(value, int | float):
        return value
    fields = vars(value) if dataclasses.is_dataclass(value) else {}
    return {type(value).__name__: {name: _encode(x) for name, x in fields.items()}}


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(map(_decode, value)) if isinstance(value, list) else value
    ((name, fields),) = value.items()
    if name in ("AutoDynamic", "AutoUnset"):
        return getattr(_profiler(), name).token
    if name not in ("FrameStateSizeEntry", "InferStride"):
        raise ValueError(f"no sizes: {name}")
    return getattr(_profiler(), name)(**{field: _decode(x) for field, x in dict(fields).items()})


def _names_of(functions: list[Any]) -> list[str]:
    """Dynamo's own keys differ between processes. It has one for each closure of a function."""
    seen: Counter[str] = Counter()
    names = []
    for function in functions:
        place = f"{Path(function.filename).name}:{function.firstlineno}:{function.name}"
        seen[place] += 1
        names.append(f"{place}:{seen[place]}")
    return names


class _Profiles(defaultdict[Any, Any]):
    """Dynamo's table, in which each function starts from its loaded sizes."""

    def __init__(self, known: Any, loaded: dict[str, dict[str, Any]]) -> None:
        super().__init__(known.default_factory, known)
        self.loaded = loaded
        for name, profile in zip(_names_of(list(self)), self.values(), strict=True):
            profile.automatic_dynamic.update(loaded.pop(name, {}))

    def __missing__(self, function: Any) -> Any:
        profile = super().__missing__(function)
        profile.automatic_dynamic.update(self.loaded.pop(_names_of(list(self))[-1], {}))
        return profile

    def __reduce__(self) -> Any:
        return defaultdict(self.default_factory, self).__reduce__()


def _save_sizes() -> dict[str, Any]:
    table = _profiler().get_code_state() if _profiler() else {}
    own = zip(_names_of(list(table)), (x.automatic_dynamic for x in table.values()), strict=True)
    return {
        name: {source: _encode(entry) for source, entry in inputs.items()}
        for name, inputs in (getattr(table, "loaded", {}) | dict(own)).items()
    }


def _load_sizes(saved: dict[str, Any]) -> None:
    loaded = {
        name: {source: _decode(entry) for source, entry in dict(inputs).items()}
        for name, inputs in dict(saved).items()
    }
    if loaded:
        _profiler()._CODE_STATE = _Profiles(_profiler().get_code_state(), loaded)


def _save(optimizer: Any) -> Any:
    if not graphs:
        return None
    programs = _waiting | {name: shared.save() for name, shared in _jits.items()}
    return [str(torch.__version__), _save_sizes(), programs]


def _load(optimizer: Any, history: Any) -> None:
    version, sizes, programs = history
    if version != str(torch.__version__):
        return
    _load_sizes(sizes)
    for name, saved in dict(programs).items():
        if (shared := _jits.get(name)) is not None:
            shared.load(saved)
        else:
            _waiting[name] = saved


add_part("compile", _save, _load)
