"""Makes an optimizer's step change everything or, if it meets a bad index, nothing.

The device skips its own writes. What the step does on the host, such as counting, is done before
anyone knows, so it is noted, and taken back before a step could depend on it.
"""

from __future__ import annotations

import functools
import operator
import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap.torch._device.adam import DeviceCounts, stepping
from winesap.torch._device.memory import home, is_ours
from winesap.torch._device.tape import tape

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# To learn whether a step was skipped is to wait for it, which leaves a GPU idle. So steps whose
# counts have copies on the device may pile up.
_MOST_UNSETTLED = 256
_ABSENT = object()


@dataclass
class _Changes:
    """What one step did on the host."""

    counts: list[Any]
    # These put back old values.
    restorers: list[Callable[[], object]]
    # Whether later steps are right even before it is undone.
    can_wait: bool = False

    def undo(self) -> None:
        with torch.inference_mode():
            for count in self.counts:
                count.sub_(1)
            for restore in self.restorers:
                restore()


def _restore_entry(mapping: dict[Any, Any], key: object, value: object) -> None:
    if value is _ABSENT:
        mapping.pop(key, None)
    else:
        mapping[key] = value


def _values_of(mappings: list[dict[Any, Any]]) -> list[Any]:
    return list(chain.from_iterable(map(dict.values, mappings)))


class _CountsSnapshot:
    """Of the scalars on the CPU. It is taken at every step, so its usual loops run in C."""

    def __init__(self, scalars: list[Any]) -> None:
        self._scalars, self._numbers = scalars, _core.torch_items(scalars)

    def changes(self, copied: DeviceCounts) -> _Changes:
        changes, numbers = _Changes([], self._replacements()), _core.torch_items(self._scalars)
        if numbers == list(map(operator.add, self._numbers, repeat(1))):
            changes.counts = self._scalars
        else:
            for scalar, old, new in zip(self._scalars, self._numbers, numbers, strict=True):
                if new == old + 1:
                    changes.counts.append(scalar)
                elif new != old:
                    changes.restorers.append(functools.partial(scalar.fill_, old))
        is_copied = set(map(id, changes.counts)) <= set(map(id, copied.on_host()))
        changes.can_wait = is_copied and not changes.restorers and home().kind != "cpu"
        return changes

    def _replacements(self) -> list[Callable[[], object]]:
        return []


class _Snapshot(_CountsSnapshot):
    """Also of the objects that the optimizer holds, and of the parameters' storages."""

    def __init__(self, optimizer: Any, parameters: list[Any]) -> None:
        self._mappings = [optimizer.state, *optimizer.state.values(), *optimizer.param_groups]
        self._mappings = [x for x in self._mappings if isinstance(x, dict)]
        self._copies = list(map(dict.copy, self._mappings))
        self._values = _values_of(self._copies)
        super().__init__([x for x in self._values if type(x) is Tensor and x.is_cpu and not x.ndim])
        self._parameters, self._data = parameters, [x.data for x in parameters]

    def _replacements(self) -> list[Callable[[], object]]:
        return self._replaced_entries() + self._replaced_data()

    def _replaced_entries(self) -> list[Callable[[], object]]:
        values = _values_of(self._mappings)
        if len(values) == len(self._values) and all(map(operator.is_, values, self._values)):
            return []
        return [
            functools.partial(_restore_entry, now, key, before.get(key, _ABSENT))
            for now, before in zip(self._mappings, self._copies, strict=True)
            for key in now | before
            if now.get(key, _ABSENT) is not before.get(key, _ABSENT)
        ]

    def _replaced_data(self) -> list[Callable[[], object]]:
        return [
            functools.partial(setattr, parameter, "data", data)
            for parameter, data in zip(self._parameters, self._data, strict=True)
            if parameter.data_ptr() != data.data_ptr()
        ]


# For each step whose outcome is not known yet: whether it was skipped, and what to undo then.
_unsettled: deque[tuple[Array, _Changes]] = deque()
_settling = threading.RLock()
_counts: weakref.WeakKeyDictionary[Any, DeviceCounts] = weakref.WeakKeyDictionary()


def _settle(*details: object) -> None:
    with _settling:
        # Each outcome is a read of its own, and in most runs there is no need to look.
        if _unsettled and not _core.has_ever_failed(home().id):
            _unsettled.clear()
        while _unsettled:
            skipped, changes = _unsettled.pop()
            if skipped.item():
                changes.undo()


def _wind_up(error: IndexError) -> None:
    try:
        # The read may have been an optimizer's, whose step ends here.
        tape.flush()
        # A backward pass checks each index again, and one mistake should raise once.
        if tape.has_differentiated:
            ws.synchronize(home())
    except IndexError as other:
        error.args = ("\n".join(dict.fromkeys(map(str, (error, other)))),)
    tape.has_differentiated = False
    _settle()


def reading(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Whoever hears of a bad index finds the optimizers as if its step had not been taken."""

    @functools.wraps(read)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return read(*args, **kwargs)
        except IndexError as error:
            _wind_up(error)
            raise

    return wrapper


def _conclude(
    snapshot: _CountsSnapshot, copied: DeviceCounts, skipped: Array, is_whole: bool
) -> None:
    changes = snapshot.changes(copied)
    if is_whole and (changes.counts or changes.restorers):
        _unsettled.append((skipped, changes))
    elif not is_whole and skipped.item():
        # The step has stopped to read a value, and the rest of it must not run.
        changes.undo()
        _settle()
        ws.synchronize(home())


def _begin_update(optimizer: Any) -> None:
    parameters = list(chain.from_iterable(group["params"] for group in optimizer.param_groups))
    gradients = list(map(operator.attrgetter("grad"), parameters))
    parameters = list(compress(parameters, map(operator.is_not, gradients, repeat(None))))
    if not any(map(is_ours, parameters)):
        return
    if _unsettled and (len(_unsettled) >= _MOST_UNSETTLED or not _unsettled[-1][1].can_wait):
        _settle()
    stepping.counts = copied = _counts_for(optimizer, parameters)
    counts = copied.on_host()
    snapshot = (
        _CountsSnapshot(counts)
        if counts and _only_counts(optimizer)
        else _Snapshot(optimizer, parameters)
    )
    conclude = functools.partial(_conclude, snapshot, copied)
    tape.begin_update([x for x in gradients if type(x) is Tensor], conclude)


def _only_counts(optimizer: Any) -> bool:
    """Whether a step changes nothing else on the host, once each parameter has its state."""
    hooks = (
        optimizer._optimizer_step_pre_hooks,
        optimizer._optimizer_step_post_hooks,
        _global_optimizer_pre_hooks,
        _global_optimizer_post_hooks,
    )
    # Two of the hooks are the device's own.
    return type(optimizer) in (torch.optim.Adam, torch.optim.AdamW) and sum(map(len, hooks)) == 2


def _counts_for(optimizer: Any, parameters: list[Any]) -> DeviceCounts:
    """Copies are made anew only from counts that are exact."""
    if optimizer not in _counts:
        _counts[optimizer] = DeviceCounts()
        optimizer.register_state_dict_pre_hook(_settle)
    copied, state = _counts[optimizer], optimizer.state
    if copied.on_host() and not copied.serve([state.get(x, {}).get("step") for x in parameters]):
        _settle()
        copied.clear()
    return copied


def begin_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The arguments for `step`. With a closure, the update begins when that has returned."""
    closure = kwargs.get("closure", args[1] if len(args) > 1 else None)
    if not callable(closure):
        _begin_update(optimizer)
        return args, kwargs

    @functools.wraps(closure)
    def watched(*given: Any, **options: Any) -> Any:
        loss = closure(*given, **options)
        _begin_update(optimizer)
        return loss

    if "closure" in kwargs:
        return args, kwargs | {"closure": watched}
    return (args[0], watched, *args[2:]), kwargs
