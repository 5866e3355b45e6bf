"""From a tape to its graph, in which no write takes effect that a bad index has spoiled.

A write in place is skipped by itself. The writes of an optimizer's step, which always ends its
tape, are skipped together.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from winesap import _core
from winesap._array import Array
from winesap.torch._program import Number
from winesap.torch._table.random import drawing_from


class Step(Protocol):
    """An op with all its arguments but the elements of its tensors, and perhaps its floats."""

    slot_count: int
    number_count: int
    result_count: int
    # The places among its slots of what it overwrites. Their new values are its last results.
    targets: Sequence[int]
    # Whether its targets are results in the making, which must not be read without a bad part.
    builds_result: bool
    draws: bool
    weight: int

    def run(self, values: dict[int, Array], slots: Sequence[int], numbers: Any) -> list[Array]: ...


@dataclass(eq=False)
class UpdateStart:
    """Stands where an optimizer's step begins. Its slots hold the gradients."""

    slot_count: int
    number_count: int = 0
    result_count: int = 0
    targets: Sequence[int] = ()
    builds_result: bool = False
    draws: bool = False
    weight: int = 0

    def run(self, values: dict[int, Array], slots: Sequence[int], numbers: Any) -> list[Array]:
        return []


class _Writes:
    """Guards the writes of one run. A storage is known by the first slot that it had."""

    def __init__(self, storages: dict[int, int], outputs: Sequence[int]) -> None:
        self._storages, self._outputs = storages, outputs
        # Nobody can ask for the old value of a temporary, so what it spoils stays unreadable.
        self._kept = {storages[slot] for slot in outputs if slot in storages}
        self.gradients: list[Array] | None = None
        self._before_update: dict[int, Array] = {}

    def guarded(self, step: Step, slot: int, old: Array, fresh: Array) -> Array:
        if step.builds_result or self._storages[slot] not in self._kept:
            return fresh
        if self.gradients is None:
            return _core.written_in_place(old, fresh)
        self._before_update.setdefault(self._storages[slot], old)
        return fresh

    def results(self, values: dict[int, Array]) -> list[Array]:
        """The outputs, and then, if an update may have been skipped, whether it was."""
        skipped = None
        if self.gradients is not None:
            updated = [x for x in self._outputs if self._storages.get(x) in self._before_update]
            old = [self._before_update[self._storages[slot]] for slot in updated]
            fresh = [values[slot] for slot in updated]
            skipped = _core.would_stop_step(fresh + self.gradients)
            written = _core.written_by_step(old, fresh, self.gradients)
            values.update(zip(updated, written, strict=True))
        return [values[slot] for slot in self._outputs] + ([] if skipped is None else [skipped])


class Replay:
    """Inputs have the slots -1, -2, ..., and results 0, 1, ..."""

    def __init__(self, code: Sequence[Any], outputs: Sequence[int]) -> None:
        self._outputs = outputs
        self._steps: list[tuple[Step, Sequence[int]]] = []
        self._storages: dict[int, int] = {}
        place = made = 0
        while place < len(code):
            step = code[place]
            slots = code[place + 1 : place + 1 + step.slot_count]
            self._steps.append((step, slots))
            place += 1 + step.slot_count
            made += step.result_count
            for slot, target in enumerate(step.targets, made - len(step.targets)):
                self._storages[slot] = self._storages.get(slots[target], slots[target])

    def __call__(self, inputs: list[Array], numbers: Sequence[Number]) -> list[Array]:
        values = {~place: array for place, array in enumerate(inputs)}
        last_use = {slot: turn for turn, (_, slots) in enumerate(self._steps) for slot in slots}
        last_use |= dict.fromkeys(self._outputs, len(self._steps))
        writes = _Writes(self._storages, self._outputs)
        made = used = drawn = 0
        for turn, (step, slots) in enumerate(self._steps):
            if isinstance(step, UpdateStart):
                writes.gradients = [values[slot] for slot in slots]
            own_numbers = numbers[used : used + step.number_count]
            used += step.number_count
            if step.draws:
                with drawing_from(_core.keyed_generator(inputs[-1][drawn])):
                    results = step.run(values, slots, own_numbers)
                drawn += 1
            else:
                results = step.run(values, slots, own_numbers)
            for place, target in enumerate(step.targets, len(results) - len(step.targets)):
                old = values[slots[target]]
                results[place] = writes.guarded(step, made + place, old, results[place])
            values.update((slot, x) for slot, x in enumerate(results, made) if slot in last_use)
            made += len(results)
            # The core stores whatever is still held when a long graph makes it start early.
            for slot in slots:
                if last_use[slot] == turn:
                    values.pop(slot, None)
        return writes.results(values)
