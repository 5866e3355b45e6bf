"""The device's part of a run's history: that of the tape, and how far each optimizer has got."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch

from winesap.torch._device.memory import home, is_ours
from winesap.torch._device.tape import tape
from winesap.torch._device.weights import note_optimizer
from winesap.torch._history import add_part, origin_of

# For each optimizer, the tape's `steps` and `is_resuming` at its next step.
_progress: weakref.WeakKeyDictionary[Any, tuple[int, bool]] = weakref.WeakKeyDictionary()


def _trains_on_device(optimizer: Any) -> bool:
    return any(is_ours(x) for group in optimizer.param_groups for x in group["params"])


def begin_step(optimizer: Any) -> None:
    """With several optimizers, the first step of each has first-time work of its own."""
    progress = _progress.get(optimizer)
    if progress is None:
        if not _trains_on_device(optimizer):
            return
        # One that was copied or unpickled has added no group.
        note_optimizer(optimizer)
        progress = _progress[optimizer] = (0, False)
    tape.steps, tape.is_resuming = progress


def end_step(optimizer: Any) -> None:
    if optimizer in _progress:
        _progress[optimizer] = tape.steps, tape.is_resuming


def _save(optimizer: Any) -> Any:
    # Lightning moves the model to the CPU when a run ends, and a script saves it after that.
    if not (tape.has_history and (optimizer in _progress or _trains_on_device(optimizer))):
        return None
    steps, _ = _progress.get(optimizer, (0, False))
    return [origin_of(home()), steps, tape.save_history()]


def _load(optimizer: Any, history: Any) -> None:
    origin, steps, tapes = history
    if _trains_on_device(optimizer) and origin == origin_of(home()):
        tape.load_history(tapes)
        tape.steps, tape.is_resuming = _progress[optimizer] = steps, True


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


def apply() -> None:
    add_part("device", _save, _load)
    theirs = torch.optim.Optimizer.load_state_dict

    @functools.wraps(theirs)
    def load_state_dict(optimizer: Any, state_dict: Any) -> None:
        theirs(optimizer, state_dict)
        _return_counts_to_host(optimizer)

    torch.optim.Optimizer.load_state_dict = load_state_dict
