"""From a tape to its graph, in which no write takes effect that a bad index has spoiled.

A write in place is skipped by itself. The writes of an optimizer's step, which always ends its
tape, are skipped together.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from winesap import _core
from winesap._array import Array, Operand
from winesap.torch._device.calls import Call
from winesap.torch._table.random import drawing_from

# A call, whether its targets are results in the making, and the slots of its tensors. Inputs have
# the slots -1, -2, ..., and results 0, 1, ... With no call, an optimizer's step begins there, and
# the slots hold its gradients.
Record = tuple[Call | None, bool, Sequence[int]]

_FEWEST_COPIED_USES = 4


def _storages(records: Sequence[Record]) -> dict[int, int]:
    """For each slot that a write fills, the first slot that its storage had."""
    storages: dict[int, int] = {}
    made = 0
    for call, _, slots in records:
        if call is not None:
            made += call.result_count
            for slot, target in enumerate(call.targets, made - len(call.targets)):
                storages[slot] = storages.get(slots[target], slots[target])
    return storages


class _Writes:
    """Guards the writes of one tape."""

    def __init__(self, storages: dict[int, int], outputs: Sequence[int]) -> None:
        self._storages, self._outputs = storages, outputs
        # Nobody can ask for the old value of a temporary, so what it spoils stays unreadable.
        self._kept = {storages[slot] for slot in outputs if slot in storages}
        self.gradients: list[Array] | None = None
        self._before_update: dict[int, Array] = {}

    def guarded(self, slot: int, old: Array, fresh: Array) -> Array:
        if self._storages[slot] not in self._kept:
            return fresh
        if self.gradients is None:
            return _core.written_in_place(old, fresh)
        self._before_update.setdefault(self._storages[slot], old)
        return fresh

    def results(self, values: dict[int, Array]) -> list[Array]:
        """If an update may have been skipped, whether it was. Then the outputs."""
        skipped = None
        if self.gradients is not None:
            updated = [x for x in self._outputs if self._storages.get(x) in self._before_update]
            old = [self._before_update[self._storages[slot]] for slot in updated]
            fresh = [values[slot] for slot in updated]
            skipped = _core.would_stop_step(fresh + self.gradients)
            written = _core.written_by_step(old, fresh, self.gradients)
            values.update(zip(updated, written, strict=True))
        return ([] if skipped is None else [skipped]) + [values[slot] for slot in self._outputs]


class _Builder:
    """Hands each call in turn its integers, its numbers and its random generator.

    A model's layers repeat their calls. The graph of such a call is built once, and then copied.
    """

    def __init__(
        self,
        records: Sequence[Record],
        inputs: Sequence[Array],
        integers: Sequence[int],
        numbers: Sequence[Operand],
    ) -> None:
        self._integers, self._numbers = iter(integers), iter(numbers)
        self._keys = (inputs[-1][row] for row in itertools.count())
        self._uses = Counter(call for call, *_ in records)
        self._forms: dict[object, int] = {}
        self._templates = _core.TorchTemplates() if any(x._traced for x in inputs[:1]) else None

    def run(self, call: Call, values: dict[int, Array], slots: Sequence[int]) -> list[Array]:
        integers = _take(self._integers, call.integer_count)
        numbers = _take(self._numbers, call.number_count)
        distinct = list(dict.fromkeys(slots))
        arrays = [values[slot] for slot in distinct]
        if call.operation.draws:
            arrays.append(next(self._keys))

        def build(given: Sequence[Array]) -> list[Array]:
            own = dict(zip(distinct, given, strict=False))
            if not call.operation.draws:
                return call.run(own, slots, integers, numbers)
            with drawing_from(_core.keyed_generator(given[-1])):
                return call.run(own, slots, integers, numbers)

        is_rare = self._uses[call] < _FEWEST_COPIED_USES
        if self._templates is None or is_rare or Array in map(type, numbers):
            return build(arrays)
        aliases = len(distinct) < len(slots) and tuple(map(slots.index, slots))
        # As keys, 0.0 and -0.0 would be equal, and a size that varies would be pinned.
        sizes = (x if type(x) is int else x._formula for x in integers)
        form = call, aliases, *map(float.hex, numbers), *sizes
        return self._templates.apply(self._forms.setdefault(form, len(self._forms)), arrays, build)


def _take(items: Iterator[Any], count: int) -> list[Any]:
    return list(itertools.islice(items, count))


def replay(
    records: Sequence[Record],
    outputs: Sequence[int],
    inputs: Sequence[Array],
    integers: Sequence[int],
    numbers: Sequence[Operand],
) -> list[Array]:
    """If the tape draws random numbers, its last input has a key for each op that does."""
    values = {~index: array for index, array in enumerate(inputs)}
    last_use = {slot: index for index, (*_, slots) in enumerate(records) for slot in slots}
    last_use |= dict.fromkeys(outputs, len(records))
    writes, made = _Writes(_storages(records), outputs), 0
    builder = _Builder(records, inputs, integers, numbers)
    for index, (call, builds_result, slots) in enumerate(records):
        if call is None:
            writes.gradients = [values[slot] for slot in slots]
        else:
            results = builder.run(call, values, slots)
            targets = () if builds_result else call.targets
            for row, target in enumerate(targets, len(results) - len(targets)):
                results[row] = writes.guarded(made + row, values[slots[target]], results[row])
            values.update((slot, x) for slot, x in enumerate(results, made) if slot in last_use)
            made += len(results)
        # The core stores whatever is still held when a long graph makes it start early.
        for slot in slots:
            if last_use[slot] == index:
                values.pop(slot, None)
    return writes.results(values)
