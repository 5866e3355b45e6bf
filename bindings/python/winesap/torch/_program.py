"""Work that runs uncompiled at first, and as a recorded program once it has come back."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from winesap import _core
from winesap._array import Array, Variable

Number = float | Array
Function = Callable[[list[Array], Sequence[Number]], list[Array]]

_MOST_PROGRAMS = 256


class Program:
    """A function of arrays and numbers, whose first results replace the inputs `overwritten`.

    A number that has always had one value is a constant of the recording. One that has changed,
    as a step size does, is data.
    """

    def __init__(self, function: Function, overwritten: Sequence[int] = ()) -> None:
        self.function, self._overwritten = function, overwritten
        self.runs = 0
        self._constants: dict[int, float] | None = None
        self._varying: list[int] = []
        self._recording: _core.CompiledProgram | None = None
        # Between runs they hold blanks.
        self._variables: list[Variable] = []

    @property
    def is_recorded(self) -> bool:
        return self._recording is not None

    def run(self, inputs: list[Array], numbers: Sequence[float], record: bool) -> list[Array]:
        """Starts the work. To be overwritten in place, an array must have no owner but `inputs`."""
        self.runs += 1
        self._note(numbers)
        if not record:
            results = self.function(inputs, numbers)
            _core.evaluate(results)
            return results
        if self._recording is None:
            self._recording = _core.CompiledProgram()
            blanks = [_core.full_like(inputs[place], 0) for place in self._overwritten]
            self._variables = [Variable(blank) for blank in blanks]
        return self._replay(self._recording, inputs, numbers)

    def _note(self, numbers: Sequence[float]) -> None:
        if self._constants is None:
            self._constants = dict(enumerate(numbers))
        changed = [place for place, value in self._constants.items() if numbers[place] != value]
        for place in changed:
            del self._constants[place]
            self._varying.append(place)
            self._recording = None

    def _replay(
        self, recording: _core.CompiledProgram, inputs: list[Array], numbers: Sequence[float]
    ) -> list[Array]:
        _core.swap_with_variables(inputs, self._overwritten, self._variables)
        try:
            taken = self._taken
            arguments = [x for place, x in enumerate(inputs) if place not in taken]
            if self._varying:
                data = np.array([numbers[place] for place in self._varying], np.float32)
                arguments.append(_core.import_elements(data))
            results = recording.run(lambda given: self._trace(given, numbers), arguments)
        finally:
            _core.swap_with_variables(inputs, self._overwritten, self._variables)
        return [inputs[place] for place in self._overwritten] + results

    @functools.cached_property
    def _taken(self) -> frozenset[int]:
        return frozenset(self._overwritten)

    def _trace(self, arguments: Sequence[Array], given: Sequence[float]) -> list[Array]:
        inputs, numbers = list(arguments), list[Number](given)
        if self._varying:
            data = inputs.pop()
            for row, place in enumerate(self._varying):
                numbers[place] = _core.reshape(_core.slice(data, 0, row, row + 1, 1), [])
        for place, variable in zip(self._overwritten, self._variables, strict=True):
            inputs.insert(place, variable._value())
        results = self.function(inputs, numbers)
        for variable, value in zip(self._variables, results, strict=False):
            variable._assign(value)
        return results[len(self._variables) :]


class Programs:
    """The most recently used programs, and the choice of those that are worth recording."""

    def __init__(self) -> None:
        self._known: OrderedDict[Hashable, Program] = OrderedDict()
        self._recordings = 0

    def find(self, key: Hashable, make: Callable[[], Program]) -> Program:
        program = self._known.get(key)
        if program is None:
            program = self._known[key] = make()
            if len(self._known) > _MOST_PROGRAMS:
                self._known.popitem(last=False)
        else:
            self._known.move_to_end(key)
        return program

    def should_record(self, program: Program) -> bool:
        """A recording compiles kernels for its shapes. The more of them there are, as with lengths
        that change all the time, the more often work must have come back to get one.
        """
        if program.is_recorded:
            return True
        if program.runs <= min(self._recordings, _MOST_PROGRAMS) // 8:
            return False
        self._recordings += 1
        return True
