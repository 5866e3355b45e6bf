"""Branches and loops that compile."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree

import winesap as ws
from winesap import Array, _core
from winesap._control import cond_with_held
from winesap._shapes import doublings
from winesap.errors import ShapeError, UsageError
from winesap.keras._backend.core._tensors import convert_to_tensor, whole
from winesap.keras._backend.core._updates import (
    CarriedVariables,
    HeldUpdates,
    held_pairs,
    settle_branches,
)

Function = Callable[..., Any]


def as_tensors(values: Any) -> Any:
    return tree.map_structure(lambda x: None if x is None else convert_to_tensor(x), values)


def _is_traced(x: object) -> bool:
    return isinstance(x, Array) and x._traced


def _shaped_like(model: Any, values: Any) -> Any:
    """The next carry: nested as the last one is, and with its dtypes."""
    before, after = tree.flatten(model), tree.flatten(values)
    if len(before) != len(after):
        raise UsageError(f"the loop's body takes {len(before)} values, and returns {len(after)}")
    pairs = zip(before, after, strict=True)
    return tree.pack_sequence_as(
        model, [None if old is None else convert_to_tensor(new, old.dtype) for old, new in pairs]
    )


def cond(pred: Any, true_fn: Function, false_fn: Function) -> Any:
    chosen = pred if isinstance(pred, bool) else convert_to_tensor(pred, "bool")
    if not _is_traced(chosen):
        return true_fn() if chosen else false_fn()
    chosen = convert_to_tensor(chosen).reshape(())
    first, second = HeldUpdates(), HeldUpdates()
    result, values = cond_with_held(
        chosen,
        lambda: as_tensors(first.run(true_fn)),
        lambda: as_tensors(second.run(false_fn)),
        lambda: held_pairs(first, second),
    )
    settle_branches(first, second, values)
    return result


def switch(index: Any, branches: Sequence[Function], *operands: Any) -> Any:
    """An index out of range takes the nearest branch."""
    index = convert_to_tensor(index, "int32")
    if len(branches) == 1:
        return branches[0](*operands)
    return cond(
        index <= 0,
        lambda: branches[0](*operands),
        lambda: switch(index - 1, branches[1:], *operands),
    )


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: bool | int = 1,
) -> tuple[Any, Any]:
    """The body is compiled once. `unroll` is a hint, which changes nothing here."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    if not isinstance(unroll, bool) and not (isinstance(unroll, int) and unroll >= 1):
        raise UsageError(f"`unroll` must be an positive integer or boolean, and is {unroll}")
    if xs is None and length is None:
        raise UsageError("Got no `xs` to scan over and `length` not provided; give one of them")
    init, xs = as_tensors(init), as_tensors(xs)
    carried = CarriedVariables()

    def body(state: Any, row: Any) -> tuple[Any, Any]:
        (carry, output), values = carried.turn(state[1], f, state[0], row)
        return (_shaped_like(state[0], carry), values), as_tensors(output)

    def loop(values: list[Array]) -> tuple[tuple[Any, Any], list[Array]]:
        (carry, values), outputs = ws.scan(body, (init, values), xs, length, reverse)
        return (carry, outputs), values

    return carried.around(loop)


def map(f: Function, xs: Any) -> Any:
    return scan(lambda carry, x: (carry, f(x)), (), xs)[1]


def vectorized_map(function: Function, elements: Any) -> Any:
    return map(function, elements)


def while_loop(
    cond: Function, body: Function, loop_vars: Any, maximum_iterations: Any = None
) -> Any:
    several = isinstance(loop_vars, list | tuple)
    initial = as_tensors(tuple(loop_vars) if several else (loop_vars,))
    if _is_traced(maximum_iterations):
        counted = while_loop(
            lambda turn, *state: convert_to_tensor(cond(*state)) & (turn < maximum_iterations),
            lambda turn, *state: (turn + 1, body(*state)),
            (0, *initial),
        )
        return counted[1:] if several else counted[1]
    limit = None if maximum_iterations is None else int(maximum_iterations)
    carried = CarriedVariables()

    def holds(state: Any) -> Array:
        return convert_to_tensor(carried.turn(state[1], cond, *state[0])[0], "bool")

    def turn(state: Any) -> Any:
        result, values = carried.turn(state[1], body, *state[0])
        return _shaped_like(state[0], result), values

    last = carried.around(lambda values: ws.while_loop(holds, turn, (initial, values), limit))
    return last if several else last[0]


def fori_loop(lower: Any, upper: Any, body_fun: Function, init_val: Any) -> Any:
    """With bounds that are known, it never waits for the device, and has a derivative."""
    if _is_traced(lower) or _is_traced(upper):
        return while_loop(
            lambda i, _: i < upper, lambda i, value: (i + 1, body_fun(i, value)), (lower, init_val)
        )[1]
    counts = ws.arange(whole(lower), whole(upper), dtype=ws.int32)
    return scan(lambda value, i: (body_fun(i, value), None), init_val, counts)[0]


def associative_scan(f: Function, elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """In each round, every element takes in the one that lies twice as far back as in the last."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    elems = as_tensors(elems)
    lengths = [x.shape[axis] for x in tree.flatten(elems)]
    if not lengths or any(length != lengths[0] for length in lengths):
        raise ShapeError(
            "Array inputs to associative_scan must have the same first dimension, "
            f"and have {sorted(set(lengths))} along the axis {axis}"
        )
    length = lengths[0]

    def part(start: int, stop: int) -> Any:
        return tree.map_structure(lambda x: _core.slice(x, axis, start, stop, 1), elems)

    def ordered(values: Any) -> Any:
        flip = functools.partial(ws.flip, axis=axis)
        return tree.map_structure(flip, values) if reverse else values

    elems = ordered(elems)
    for reach in doublings(length):
        joined = _shaped_like(elems, f(part(0, length - reach), part(reach, length)))
        elems = tree.map_structure(lambda *xs: _core.concat(xs, axis), part(0, reach), joined)
    return ordered(elems)
