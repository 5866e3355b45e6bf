"""Whole functions as recorded programs.

The library's cache keeps the traces, and chooses among them by dtypes, devices and sizes. It asks
this module whether Python's state still fits the one that it has found.
"""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._guards import Lifted, holds_data
from winesap._inputs import Inputs, Static, statics_in, take_apart
from winesap._numbers import Stale, Tape, can_be_size
from winesap._places import same_value
from winesap._rebinding import rebinds
from winesap._recording import Call, Counts, Recorded, Recording
from winesap._shapes import Ints, as_ints
from winesap._trees import flatten
from winesap.errors import UsageError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Returned_co = TypeVar("Returned_co", covariant=True)

_serials = itertools.count()
# No size has this value.
_VARIES = -(2**63)
_OWN_STATE = frozenset({"sizes.history", "sizes.numbers"})


class _NotReplayable(Exception):
    """Only the function itself gives the right answer. Some of its work needs Python, or it writes
    into something that it has under two names, which a trace has twice.
    """


class _Outdated(Stale):
    """A trace was made for a state that has passed."""


def _as_one_step(function: Callable[[], Returned]) -> Returned:
    """Starts uncompiled work. As in a compiled call, a bad index changes no variable."""
    results: list[Returned] = []

    def step() -> list[Array]:
        results.append(function())
        return [leaf for leaf in flatten(results)[0] if isinstance(leaf, Array)]

    _core.evaluate(_core.as_one_step(step))
    return results[0]


class _Signature:
    """What a trace takes besides the function's arguments: the state that is lifted, and which
    of all the numbers are sizes, for which the library may then make symbols.
    """

    def __init__(self, lifted: Lifted, sizes: frozenset[int]) -> None:
        self.lifted, self.sizes, self.lifts = lifted, sizes, any(lifted)
        places = frozenset((id(place.owner), place.key) for place in lifted.places)
        self.identity = places, frozenset(map(id, lifted.arrays)), sizes

    def inputs(self, given: Inputs) -> Inputs:
        if not self.lifts:
            return given
        values = tuple(place.read() for place in self.lifted.places)
        return take_apart((*given.tree, values, self.lifted.arrays))

    def integers(self, inputs: Inputs) -> list[int]:
        """The others count as 0, so the traces from before a number was a size are its history."""
        if not self.sizes:
            return [0] * len(inputs.numbers)
        return [
            int(x) if i in self.sizes and can_be_size(x) else 0
            for i, x in enumerate(inputs.numbers)
        ]


class _Trace:
    """Python's side of an entry of the cache."""

    def __init__(
        self, signature: _Signature, given: Inputs, inputs: Inputs, recorded: Recorded
    ) -> None:
        self.signature, self.recorded = signature, recorded
        self.given_key, self._key = given.key, inputs.key
        self._statics = statics_in(given.tree)
        self.has_program = True

    def check(self, inputs: Inputs) -> Sequence[Any]:
        """Raises Stale unless the trace fits. Gives the values of the call's numbers."""
        recorded = self.recorded
        if inputs.key != self._key:
            raise Stale("a static argument, or the nesting or the types of the arguments, changed")
        if not recorded.guards.hold():
            raise _Outdated(f"{recorded.guards.describe_change()} changed")
        if recorded.updates and not all(map(same_value, self._statics, statics_in(inputs.tree))):
            raise Stale("an argument that it writes into is another object")
        if recorded.marks and recorded.marks != [*map(rebinds, inputs.arrays)]:
            raise Stale("other arguments are Keras's tensors")
        if recorded.writes or recorded.needs_python:
            self.require_replayable(inputs)
            if not self.has_program:
                raise Stale("it no longer writes into something that it has under two names")
        return recorded.tape.replay(inputs.numbers) if recorded.tape.values else ()

    def require_replayable(self, inputs: Inputs) -> None:
        recorded, call = self.recorded, Call((), (), inputs.objects())
        names = Counter(map(id, [*call.objects, *recorded.captured]))
        is_aliased = any(names[id(effect.target(call))] > 1 for effect in recorded.writes)
        if is_aliased or recorded.needs_python:
            raise _NotReplayable

    def finish(self, inputs: Inputs, outputs: list[Array], numbers: Sequence[Any]) -> Any:
        recorded = self.recorded
        if not (recorded.writes or recorded.updates):
            is_plain = recorded.is_one_array
            return outputs[0] if is_plain else recorded.result(Call(outputs, numbers, ()))
        call = Call(outputs, numbers, inputs.objects())
        for effect in (*recorded.writes, *recorded.updates):
            effect.write(effect.target(call), effect.value(call))
        return recorded.result(call)

    def lifted_next(self) -> Lifted:
        """For the trace that follows: what this one lifts, and what has changed since it."""
        kept, changed = self.recorded.lifted, self.recorded.guards.changed()
        places = {(id(place.owner), place.key): place for place in kept.places + changed.places}
        return Lifted(tuple(filter(holds_data, places.values())), kept.arrays + changed.arrays)

    def sizes_next(self, given: Inputs) -> frozenset[int]:
        """The same for the numbers that it uses as sizes."""
        inputs, tape = self.signature.inputs(given), self.recorded.tape
        if inputs.key != self._key:
            return self.signature.sizes if given.key == self.given_key else frozenset()
        changed = {i for i in tape.guarded_sizes if inputs.numbers[i] != tape.values[i]}
        return self.signature.sizes | changed

    def sizes_used(self) -> dict[int, int]:
        """The value of each number that it uses as a size."""
        tape = self.recorded.tape
        fixed = {i: int(tape.values[i]) for i in tape.guarded_sizes}
        return fixed | dict.fromkeys(self.signature.sizes, _VARIES)


class _Attempt:
    """One call under one signature. The library calls `objection`, `pin_origin` and `record`."""

    __slots__ = ("_compiled", "inputs", "numbers", "signature", "tape", "trace")
    numbers: Sequence[Any]
    tape: Tape
    trace: _Trace

    def __init__(self, compiled: _Compiled, signature: _Signature, given: Inputs) -> None:
        self._compiled, self.signature = compiled, signature
        self.inputs = signature.inputs(given) if signature.lifts else given

    def replay(self) -> list[Array] | None:
        inputs = self.inputs
        integers = self.signature.integers(inputs) if inputs.numbers else ()
        return self._compiled.cache.replay(inputs.arrays, integers, self)

    def objection(self, serial: int) -> tuple[str, bool] | None:
        """Why a trace will not do, and whether it is outdated. If it will do, it is this call's."""
        self.trace = self._compiled.traces[serial]
        if self.trace.signature is not self.signature:
            return "a captured value, or a number that it uses as a size, changed", False
        try:
            self.numbers = self.trace.check(self.inputs)
        except Stale as stale:
            return str(stale), type(stale) is _Outdated
        return None

    def start_recording(self, placeholders: Sequence[Array], integers: Sequence[int]) -> Recording:
        self.tape = Tape(self.inputs.numbers)
        sizes = {i: size for i, size in enumerate(integers) if i in self.signature.sizes}
        self.tape.take_sizes(placeholders, sizes)
        return Recording(self.inputs, self.signature.lifted, placeholders, self.tape)

    def pin_origin(self) -> str:
        line = self.tape.pinning_line
        return line and f"{line} reads a size as a plain integer"

    def record(self, placeholders: Sequence[Array], integers: Sequence[int]) -> list[Array]:
        """When memory runs out, the library traces smaller batches to name one that fits."""
        recording = self.start_recording(placeholders, integers)
        recording.run(self._compiled.fun, may_lift=False)
        return recording.outputs


class _Compiled:
    def __init__(self, fun: Callable[..., Any], numbers: list[int], names: Sequence[str]) -> None:
        self.fun, self.static_numbers, self.static_names = fun, numbers, names
        self._name = str(getattr(fun, "__name__", type(fun).__name__))
        self.cache = _core.TraceCache(self._name)
        # By the serials of the cache's entries, the oldest first.
        self.traces: dict[int, _Trace] = {}
        # Those of the traces, the last used first. Most functions have one.
        self._signatures: tuple[_Signature, ...] = ()
        self._past_reads: set[str] = set()
        # From a state dict: the numbers that were used as sizes, with their values.
        self._loaded_sizes: dict[int, int] = {}

    def state_dict(self) -> dict[str, Array]:
        latest = next(reversed(self.traces.values()), None)
        sizes = self._loaded_sizes if latest is None else latest.sizes_used()
        return {
            "sizes.history": self.cache.save_history(),
            "sizes.numbers": asarray(sorted(sizes.items()), dtype="int64", device="cpu"),
        }

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        if not state_dict:
            return
        for name in sorted(state_dict.keys() ^ _OWN_STATE):
            raise UsageError(f"load_state_dict: {name!r} differs from that of a compiled function")
        sizes = {int(i): int(value) for i, value in asarray(state_dict["sizes.numbers"])}
        self.cache.load_history(asarray(state_dict["sizes.history"]))
        self._loaded_sizes = sizes
        self._follow_cache()

    def _take_apart(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Inputs:
        if self.static_numbers:
            static = {number + len(args) * (number < 0) for number in self.static_numbers}
            args = tuple([Static(x) if place in static else x for place, x in enumerate(args)])
        if self.static_names:
            kwargs = {k: Static(x) if k in self.static_names else x for k, x in kwargs.items()}
        return take_apart((args, kwargs))

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # Plain arrays skip the nesting, which would cost as much as a small model's step.
        if kwargs or self.static_numbers or not _core.are_plain_arrays(args):
            given = self._take_apart(args, kwargs)
        else:
            given = Inputs((args, kwargs), None, args, ())
        try:
            for signature in self._signatures:
                attempt = _Attempt(self, signature, given)
                if (outputs := attempt.replay()) is not None:
                    if signature is not self._signatures[0]:
                        self._signatures = tuple(dict.fromkeys((signature, *self._signatures)))
                    return attempt.trace.finish(attempt.inputs, outputs, attempt.numbers)
            return self._trace(given, self._next_signature(given))
        except _NotReplayable:
            pass
        return _as_one_step(lambda: self.fun(*args, **kwargs))

    def _next_signature(self, given: Inputs) -> _Signature:
        traces = [*self.traces.values()][::-1]
        latest = next((x for x in traces if x.given_key == given.key), next(iter(traces), None))
        if latest is None:
            numbers = enumerate(given.numbers)
            changed = (i for i, x in numbers if self._loaded_sizes.get(i, x) != x)
            return _Signature(Lifted(), frozenset(changed))
        signature = _Signature(latest.lifted_next(), latest.sizes_next(given))
        if signature.lifts and any(latest.recorded.guards.changed()):
            change = latest.recorded.guards.describe_change()
            _core.log_info(f"{self._name} takes more of its state as inputs, as {change} changed")
        return signature

    def _trace(
        self, given: Inputs, wanted: _Signature, may_lift: bool = True, fixes_sizes: bool = False
    ) -> Any:
        signature = next((x for x in self._signatures if x.identity == wanted.identity), wanted)
        if self._signatures not in ((), (signature,)):
            # The log gives the reason why the cache's last search failed.
            attempt = _Attempt(self, signature, given)
            if (outputs := attempt.replay()) is not None:
                return attempt.trace.finish(attempt.inputs, outputs, attempt.numbers)
        attempt, lifted = _Attempt(self, signature, given), signature.lifted
        try:
            return self._add_and_run(attempt, given, may_lift, fixes_sizes)
        except Counts as counts:
            lifted = lifted._replace(places=lifted.places + counts.places)
        except Exception as error:
            if hasattr(attempt, "trace") or not hasattr(attempt, "tape"):
                raise
            if signature.lifts:
                # The function may need the value of what is lifted, as `int(array)` does.
                lifted, may_lift = Lifted(), False
            elif attempt.tape.has_formulas:
                # Or it may need sizes that are real ints, as `json.dumps` does.
                _core.log_info(f"{self._name} is traced with fixed sizes, after {error!r}")
                fixes_sizes = True
            else:
                raise
        return self._trace(given, _Signature(lifted, signature.sizes), may_lift, fixes_sizes)

    def _add_and_run(
        self, attempt: _Attempt, given: Inputs, may_lift: bool, fixes_sizes: bool
    ) -> Any:
        inputs, signature, serial = attempt.inputs, attempt.signature, next(_serials)
        call = inputs.arrays, signature.integers(inputs), fixes_sizes

        def record(placeholders: Sequence[Array], integers: Sequence[int]) -> list[Array]:
            recording = attempt.start_recording(placeholders, integers)
            recorded = recording.run(self.fun, may_lift)
            attempt.trace = self.traces[serial] = _Trace(signature, given, inputs, recorded)
            attempt.trace.require_replayable(inputs)
            return recording.outputs

        try:
            outputs = self.cache.trace(*call, record, serial, attempt)
        except _NotReplayable:
            if self._may_be_last_read(attempt.trace.recorded):
                del self.traces[serial]
                raise
            if reason := attempt.trace.recorded.needs_python:
                _core.log_info(f"{self._name} runs uncompiled, as {reason}")
            # An entry with no work spares later calls the trace.
            serial, attempt.trace.has_program = next(_serials), False
            self.traces[serial] = attempt.trace
            self.cache.trace(*call, lambda *_: [], serial, attempt)
            raise
        finally:
            self._follow_cache()
        return attempt.trace.finish(inputs, outputs, attempt.trace.recorded.tape.values)

    def _may_be_last_read(self, recorded: Recorded) -> bool:
        """Much is read only once, and then kept in a cache. So the next call traces again."""
        is_first = recorded.may_pass and recorded.needs_python not in self._past_reads
        self._past_reads.add(recorded.needs_python)
        return is_first

    def _follow_cache(self) -> None:
        for serial in self.cache.take_dropped():
            self.traces.pop(serial, None)
        newest_first = [*self.traces.values()][::-1]
        self._signatures = tuple(dict.fromkeys(trace.signature for trace in newest_first))


class _JointState:
    """A compiled model's state has the model's weights, which is what its caller means to save."""

    def __init__(self, model: Any, compiled: _Compiled) -> None:
        self._model, self._compiled = model, compiled

    def state_dict(self) -> dict[str, Array]:
        return {**self._model.state_dict(), **self._compiled.state_dict()}

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        before = self._compiled.state_dict()
        self._compiled.load_state_dict({k: x for k, x in state_dict.items() if k in _OWN_STATE})
        weights = {k: x for k, x in state_dict.items() if k not in _OWN_STATE}
        try:
            self._model.load_state_dict(weights)
        except Exception:
            self._compiled.load_state_dict(before)
            raise


class CompiledFunction(Protocol[Arguments, Returned_co]):
    """What `compile` gives. As a plain function does, it becomes a method within a class."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned_co: ...

    def __get__(
        self, instance: object, owner: type | None = None
    ) -> Callable[..., Returned_co]: ...

    def state_dict(self) -> dict[str, Array]:
        """Which sizes have varied. That decides which programs run, and so how they round.

        That of a compiled module has the module's state too.
        """

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores what `state_dict` gave. If this raises, nothing has changed."""


def compile(
    fun: Callable[Arguments, Returned],
    *,
    static_argnums: Ints = (),
    static_argnames: str | Sequence[str] = (),
) -> CompiledFunction[Arguments, Returned]:
    """`fun` as one fused program, traced once and then replayed. When a size changes between calls,
    the next trace serves a whole range of it.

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

    state = _JointState(fun, compiled) if hasattr(type(fun), "state_dict") else compiled
    vars(call).update(state_dict=state.state_dict, load_state_dict=state.load_state_dict)
    return cast("CompiledFunction[Arguments, Returned]", call)


def compile_stats() -> dict[str, int]:
    """How many `traces`, `programs` and `kernels` this process has made so far."""
    return dict(zip(("traces", "programs", "kernels"), _core.compile_stats(), strict=True))


def evaluate(*trees: object) -> None:
    """Starts the pending work of the arrays, and does not wait. Results never depend on it."""
    _core.evaluate([leaf for leaf in flatten(trees)[0] if isinstance(leaf, Array)])
