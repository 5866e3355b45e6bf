"""Whole functions as recorded programs."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from winesap import _core
from winesap._array import Array
from winesap._guards import Lifted, holds_data
from winesap._inputs import Inputs, Static, statics_in, take_apart
from winesap._numbers import Stale
from winesap._places import same_value
from winesap._rebinding import rebinds
from winesap._recording import Call, Counts, Recorded, Recording
from winesap._shapes import Ints, as_ints
from winesap._trees import flatten

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_MOST_TRACES = 64
# Traces of former states keep those states' arrays and modules alive.
_MOST_OUTDATED_TRACES = 4
# Beyond these the shapes never settle, and kernels for each would cost more than they gain.
_MOST_SPECIALIZED_TRACES = 256


class _NotReplayable(Exception):
    """Only the function itself gives the right answer. Some of its work needs Python, or it writes
    into something that it has under two names, which a trace has twice.
    """


def _as_one_step(function: Callable[[], Returned]) -> Returned:
    """Starts uncompiled work. As in a compiled call, a bad index changes no variable."""
    results: list[Returned] = []

    def step() -> list[Array]:
        results.append(function())
        return [leaf for leaf in flatten(results)[0] if isinstance(leaf, Array)]

    _core.evaluate(_core.as_one_step(step))
    return results[0]


class _Trace:
    def __init__(
        self, fun: Callable[..., Any], given: Inputs, lifted: Lifted | None, specialize: bool
    ) -> None:
        """If `lifted` is None, nothing may be."""
        self.key = given.key
        self.recorded: Recorded | None = None
        self._fun, self._may_lift = fun, lifted is not None
        self._lifted = lifted or Lifted()
        self._lifts = any(self._lifted)
        self._statics = statics_in(given.tree)
        self._program = _core.CompiledProgram(specialize)
        inputs = self._with_lifted(given)
        self._whole_key, self._signature = inputs.key, _core.signature(tuple(inputs.arrays))

    def _with_lifted(self, given: Inputs) -> Inputs:
        if not self._lifts:
            return given
        values = tuple(place.read() for place in self._lifted.places)
        return take_apart((*given.tree, values, self._lifted.arrays))

    def run_first(self, given: Inputs) -> Any:
        inputs = self._with_lifted(given)
        outputs = self._program.run(functools.partial(self._record, inputs), inputs.arrays)
        assert self.recorded is not None
        numbers = self.recorded.tape.evaluate(inputs.numbers)
        return self._finish(self.recorded, inputs, outputs, numbers)

    def replay(self, inputs: Inputs) -> Any:
        recorded = self.recorded
        if recorded is None or not recorded.guards.hold():
            raise Stale
        if self._lifts:
            inputs = self._with_lifted(inputs)
            if inputs.key != self._whole_key:
                raise Stale
        if recorded.updates and not all(map(same_value, self._statics, statics_in(inputs.tree))):
            raise Stale
        if recorded.marks and recorded.marks != [*map(rebinds, inputs.arrays)]:
            raise Stale
        if recorded.writes or recorded.needs_python:
            self._require_replayable(recorded, inputs)
        record = functools.partial(self._record, inputs)
        if not inputs.numbers:
            return self._finish(recorded, inputs, self._program.run(record, inputs.arrays), ())
        numbers = recorded.tape.evaluate(inputs.numbers)
        outputs = self._program.run(record, inputs.arrays, recorded.tape.feeds(numbers))
        return self._finish(recorded, inputs, outputs, numbers)

    def _record(self, inputs: Inputs, placeholders: Sequence[Array]) -> list[Array]:
        """The library calls this again if a guard of its own fails, as when a parameter is frozen,
        and with smaller batches when memory runs out.
        """
        if self.recorded is not None and _core.signature(tuple(placeholders)) == self._signature:
            raise Stale
        recording = Recording(inputs, self._lifted, placeholders)
        recorded = recording.run(self._fun, self._may_lift)
        if self.recorded is None:
            self.recorded = recorded
            self._require_replayable(recorded, inputs)
        return recording.outputs

    def _require_replayable(self, recorded: Recorded, inputs: Inputs) -> None:
        call = Call((), (), inputs.objects())
        names = Counter(map(id, [*call.objects, *recorded.captured]))
        is_aliased = any(names[id(effect.target(call))] > 1 for effect in recorded.writes)
        if is_aliased or recorded.needs_python:
            raise _NotReplayable

    def _finish(
        self, recorded: Recorded, inputs: Inputs, outputs: list[Array], numbers: Sequence[Any]
    ) -> Any:
        if not (recorded.writes or recorded.updates):
            is_plain = recorded.is_one_array
            return outputs[0] if is_plain else recorded.result(Call(outputs, numbers, ()))
        call = Call(outputs, numbers, inputs.objects())
        for effect in (*recorded.writes, *recorded.updates):
            effect.write(effect.target(call), effect.value(call))
        return recorded.result(call)

    def is_outdated(self) -> bool:
        return self.recorded is None or not self.recorded.guards.hold()

    def lifted_next(self) -> Lifted:
        """For the trace that follows: what this one lifts, and what has changed since it."""
        if self.recorded is None:
            return Lifted()
        kept, changed = self.recorded.lifted, self.recorded.guards.changed()
        places = {(id(place.owner), place.key): place for place in kept.places + changed.places}
        return Lifted(tuple(filter(holds_data, places.values())), kept.arrays + changed.arrays)


class _Compiled:
    def __init__(self, fun: Callable[..., Any], numbers: list[int], names: Sequence[str]) -> None:
        self.fun, self.static_numbers, self.static_names = fun, numbers, names
        self.traces: tuple[_Trace, ...] = ()
        self.traces_made = 0

    def _take_apart(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Inputs:
        static = {number + len(args) * (number < 0) for number in self.static_numbers}
        positional = tuple([Static(x) if place in static else x for place, x in enumerate(args)])
        named = {name: Static(x) if name in self.static_names else x for name, x in kwargs.items()}
        return take_apart((positional, named))

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # Plain arrays skip the nesting, which would cost as much as a small model's step.
        key = None if kwargs or self.static_numbers else _core.signature(args)
        if key is None:
            given = self._take_apart(args, kwargs)
        else:
            given = Inputs((args, kwargs), key, args, ())
        try:
            return self._replay_or_trace(given)
        except _NotReplayable:
            pass
        return _as_one_step(lambda: self.fun(*args, **kwargs))

    def _replay_or_trace(self, given: Inputs) -> Any:
        latest = None
        for trace in self.traces:
            if trace.key == given.key:
                try:
                    result = trace.replay(given)
                except Stale:
                    latest = latest or trace
                    continue
                if latest is not None:
                    self.traces = (trace, *(other for other in self.traces if other is not trace))
                return result
        latest = latest or next(iter(self.traces), None)
        return self._trace(given, Lifted() if latest is None else latest.lifted_next())

    def _trace(self, given: Inputs, lifted: Lifted) -> Any:
        trace = self._new_trace(given, lifted)
        try:
            return trace.run_first(given)
        except Counts as counts:
            more: Lifted | None = lifted._replace(places=lifted.places + counts.places)
        except Exception:
            # The function may need the value of what is lifted, as `int(array)` does.
            if trace.recorded is not None or not any(lifted):
                raise
            more = None
        return self._trace(given, more) if more else self._new_trace(given, None).run_first(given)

    def _new_trace(self, given: Inputs, lifted: Lifted | None) -> _Trace:
        self.traces_made += 1
        trace = _Trace(self.fun, given, lifted, self.traces_made <= _MOST_SPECIALIZED_TRACES)
        others = [other for other in self.traces if other.recorded is not None]
        outdated = [other for other in others if other.key == given.key and other.is_outdated()]
        kept = [other for other in others if other not in outdated[_MOST_OUTDATED_TRACES:]]
        self.traces = (trace, *kept[: _MOST_TRACES - 1])
        return trace


def compile(
    fun: Callable[Arguments, Returned],
    *,
    static_argnums: Ints = (),
    static_argnames: str | Sequence[str] = (),
) -> Callable[Arguments, Returned]:
    """`fun` as one fused program, traced once for each set of argument shapes and then replayed.

    Arrays, NumPy arrays, ints and floats in the arguments are data. Static arguments, and all
    other values, select a trace. Changes to modules, arguments and captured values are followed,
    and the function's own writes to them are made on every call.
    """
    names = [static_argnames] if isinstance(static_argnames, str) else static_argnames
    compiled = _Compiled(fun, as_ints(static_argnums), names)

    @functools.wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        # An enclosing transform must see the function's own graph.
        return fun(*args, **kwargs) if _core.in_transform() else compiled.run(args, kwargs)

    return call


def evaluate(*trees: object) -> None:
    """Starts the pending work of the arrays, and does not wait. Results never depend on it."""
    _core.evaluate([leaf for leaf in flatten(trees)[0] if isinstance(leaf, Array)])
