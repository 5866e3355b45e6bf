"""Whole functions as recorded programs, and the control flow that can be recorded."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

import numpy as np

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._creation import asarray
from winesap._shapes import Ints, as_ints
from winesap._trees import Structure, flatten, flatten_like, unflatten

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_MOST_TRACES = 64
# Beyond these the shapes never settle, and kernels for each would cost more than they gain.
_MOST_SPECIALIZED_TRACES = 256


class _Tracing(threading.local):
    trace: _Trace | None = None


_tracing = _Tracing()


def depend_on(owner: object, name: str) -> None:
    """Makes the trace in progress valid only while an attribute keeps its present value."""
    if _tracing.trace is not None:
        _tracing.trace.guards.setdefault((id(owner), name), (owner, name, getattr(owner, name)))


@dataclass
class _Trace:
    key: object
    program: _core.CompiledProgram
    guards: dict[object, tuple[object, str, object]] = field(default_factory=dict)
    structure: Structure = field(default_factory=lambda: Structure(None))
    # The results that are not arrays, by their place among the leaves.
    constants: dict[int, object] = field(default_factory=dict)

    def is_valid(self) -> bool:
        return all(getattr(owner, name) == value for owner, name, value in self.guards.values())

    def record(self, call: Callable[[], object]) -> list[Array]:
        _tracing.trace = self
        try:
            leaves, self.structure = flatten(call())
        finally:
            _tracing.trace = None
        self.constants = {i: leaf for i, leaf in enumerate(leaves) if not isinstance(leaf, Array)}
        return [leaf for leaf in leaves if isinstance(leaf, Array)]

    def results(self, outputs: list[Any]) -> Any:
        for place, constant in self.constants.items():
            outputs.insert(place, constant)
        return unflatten(self.structure, outputs)


class _Static:
    """An argument that selects a trace. The wrapper also hides it from `flatten`."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        # 1 == 1.0 == True, and arrays compare their elements.
        if not isinstance(other, _Static) or type(other.value) is not type(self.value):
            return False
        if self.value is other.value or isinstance(self.value, Array | np.ndarray):
            return self.value is other.value
        return self.value == other.value


def _as_argument(leaf: object) -> object:
    """An array for the program to take, or what the trace is specialized on."""
    if type(leaf) is Array or isinstance(leaf, _Static):
        return leaf
    if type(leaf) is int and -(2**31) <= leaf < 2**31:
        return asarray(leaf, dtype=DType.int32)
    if type(leaf) in (int, float) or isinstance(leaf, np.ndarray | np.generic):
        return asarray(leaf)
    if type(leaf).__hash__ is None:
        raise TypeError(
            f"compile: a {type(leaf).__name__} can change unseen between calls; "
            "pass arrays in lists, tuples and dicts, or a value that can be hashed"
        )
    return _Static(leaf)


def _describe(leaf: object) -> object:
    return (leaf.shape, leaf.dtype, leaf._device_id) if isinstance(leaf, Array) else leaf


class _Compiled:
    def __init__(self, fun: Callable[..., Any], numbers: list[int], names: Sequence[str]) -> None:
        self.fun, self.static_numbers, self.static_names = fun, numbers, names
        self.traces: tuple[_Trace, ...] = ()
        self.traces_made = 0

    def _take_apart(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[list[Any], Structure]:
        static = {number + len(args) * (number < 0) for number in self.static_numbers}
        positional = [_Static(x) if place in static else x for place, x in enumerate(args)]
        named = {name: _Static(x) if name in self.static_names else x for name, x in kwargs.items()}
        leaves, structure = flatten((positional, named))
        return [_as_argument(leaf) for leaf in leaves], structure

    def _call_on(
        self, placeholders: Sequence[Array], leaves: Sequence[Any], structure: Structure | None
    ) -> Any:
        if structure is None:
            return self.fun(*placeholders)
        arrays = iter(placeholders)
        filled = [leaf.value if isinstance(leaf, _Static) else next(arrays) for leaf in leaves]
        args, kwargs = unflatten(structure, filled)
        return self.fun(*args, **kwargs)

    def run(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        leaves, arrays, structure = args, args, None
        # Plain arrays skip the nesting, which would cost as much as a small model's step.
        if kwargs or self.static_numbers or set(map(type, args)) - {Array}:
            leaves, structure = self._take_apart(args, kwargs)
            arrays = [leaf for leaf in leaves if type(leaf) is Array]
        key = (structure, *map(_describe, leaves))
        for trace in self.traces:
            if trace.key == key and trace.is_valid():
                break
        else:
            self.traces_made += 1
            trace = _Trace(key, _core.CompiledProgram(self.traces_made <= _MOST_SPECIALIZED_TRACES))
            self.traces = (trace, *self.traces[: _MOST_TRACES - 1])

        def record(placeholders: Sequence[Array]) -> list[Array]:
            return trace.record(lambda: self._call_on(placeholders, leaves, structure))

        return trace.results(trace.program.run(record, arrays))


def compile(
    fun: Callable[Arguments, Returned],
    *,
    static_argnums: Ints = (),
    static_argnames: str | Sequence[str] = (),
) -> Callable[Arguments, Returned]:
    """`fun` as one fused program, traced once for each set of argument shapes and then replayed.

    Arrays, NumPy arrays, ints and floats in the arguments are data. Static arguments, and all
    other values, select a trace. Variables are read and written on every call, and a change of a
    module's mode is noticed. All else that `fun` sees is fixed when it is traced.
    """
    names = [static_argnames] if isinstance(static_argnames, str) else static_argnames
    compiled = _Compiled(fun, as_ints(static_argnums), names)

    @functools.wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        # An enclosing transform must see the function's own graph.
        return fun(*args, **kwargs) if _core.in_transform() else compiled.run(args, kwargs)

    return call


def cond(
    pred: Array | bool,
    true_fun: Callable[..., Returned],
    false_fun: Callable[..., Returned],
    *operands: object,
) -> Returned:
    """The result of the branch that `pred` chooses on the device. Both are computed, but only the
    chosen one writes variables and raises index errors.
    """
    structures: list[Structure] = []

    def run(branch: Callable[..., Returned]) -> list[Array]:
        returned = branch(*operands)
        structures.append(flatten(returned)[1])
        leaves = flatten_like(structures[0], returned, "cond: the results of the branches")
        return [asarray(leaf) for leaf in leaves]

    chosen = _core.cond(asarray(pred), lambda: run(true_fun), lambda: run(false_fun))
    result: Returned = unflatten(structures[0], chosen)
    return result


def evaluate(*trees: object) -> None:
    """Starts the pending work of the arrays, and does not wait. Results never depend on it."""
    _core.evaluate([leaf for leaf in flatten(trees)[0] if isinstance(leaf, Array)])
