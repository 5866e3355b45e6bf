"""Recurrent layers, as scans along the time axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from keras.src import tree

import winesap as ws
from winesap import Array
from winesap.errors import UsageError
from winesap.keras._backend.core import convert_to_tensor, scan
from winesap.keras._backend.core._control import as_tensors

Activation = Callable[[Array], Array]
# The last output, all outputs or the last alone along the time axis, and the last states.
Results = tuple[Any, Any, Any]


def _swap_time(values: Any) -> Any:
    return tree.map_structure(lambda x: ws.moveaxis(x, 0, 1), values)


def _select(present: Array, new: Any, old: Any) -> Any:
    """For each sample, its new values if this time step is present, and else its old ones."""
    pairs = zip(tree.flatten(new), tree.flatten(old), strict=True)
    chosen = [ws.where(present.reshape(-1, *[1] * (x.ndim - 1)), x, kept) for x, kept in pairs]
    return tree.pack_sequence_as(new, chosen)


def _unrolled_scan(turn: Callable[..., Any], carry: Any, rows: Any) -> tuple[Any, Any]:
    outputs = []
    for time in range(len(tree.flatten(rows)[0])):
        carry, output = turn(carry, ws.tree_map(lambda x, time=time: x[time], rows))
        outputs.append(output)
    if not outputs:
        raise UsageError("Unrolling requires a fixed number of timesteps, and at least one")
    return carry, ws.tree_map(lambda *xs: ws.stack(xs), *outputs)


def _hold_outputs(outputs: Any, mask: Array, before: Any) -> Any:
    """Puts in the place of each absent output the last present one, or `before`."""

    def turn(last: Any, row: Any) -> tuple[Any, Any]:
        held = _select(row[1], row[0], last)
        return held, held

    return scan(turn, before, (outputs, mask))[1]


def _output_in(states: Any) -> Any:
    """By Keras's custom, a cell's first state is its output, and a stack's is its last cell's."""
    return states[-1][0] if tree.is_nested(states[0]) else states[0]


def _run(
    step: Callable[[Any, Any], tuple[Any, Any]],
    inputs: Any,
    states: Any,
    mask: Array | None,
    zero_absent: bool,
    unroll: bool,
) -> tuple[Any, Any]:
    """Time comes first in the inputs, the mask and the outputs."""
    output_is_state = []

    def turn(old: Any, row: Any) -> tuple[Any, Any]:
        output, new = step(row[0], old)
        output_is_state.append(output is _output_in(new) if new else False)
        if mask is None:
            return new, output
        new = _select(row[1], new, old)
        if output_is_state[-1] and not zero_absent:
            return new, _output_in(new)
        return new, _select(row[1], output, tree.map_structure(ws.zeros_like, output))

    last, outputs = (_unrolled_scan if unroll else scan)(turn, states, (inputs, mask))
    if mask is not None and not zero_absent and not output_is_state[-1]:
        zeros = tree.map_structure(lambda x: ws.zeros_like(x[0]), outputs)
        outputs = _hold_outputs(outputs, mask, zeros)
    return last, outputs


def rnn(
    step_function: Callable[[Any, Any], tuple[Any, Any]],
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Sequence[Any] | None = None,
    unroll: bool = False,
    input_length: int | None = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> Results:
    def in_order(x: Array) -> Array:
        x = x if time_major else ws.moveaxis(x, 0, 1)
        return ws.flip(x, axis=0) if go_backwards else x

    def step(row: Any, states: Any) -> tuple[Any, Any]:
        return step_function(row, (*states, *constants) if constants else states)

    if mask is not None:
        mask = convert_to_tensor(tree.flatten(mask)[0], "bool")
        mask = in_order(ws.any(mask, axis=tuple(range(2, mask.ndim))) if mask.ndim > 2 else mask)
    rows = tree.map_structure(in_order, as_tensors(inputs))
    states, outputs = _run(
        step, rows, as_tensors(initial_states), mask, zero_output_for_mask, unroll
    )
    last = tree.map_structure(lambda x: x[-1], outputs)
    if not return_all_outputs:
        outputs = tree.map_structure(lambda x: x[None], last)
    return last, outputs if time_major else _swap_time(outputs), states


def _gates(x: Array, count: int) -> tuple[Array, ...]:
    return ws.unstack(x.reshape(len(x), count, x.shape[1] // count), axis=1)


def _refuse_unless(possible: bool) -> None:
    """Keras then calls its own cell through `rnn`."""
    if not possible:
        raise NotImplementedError


def _projected(inputs: Any, kernel: Any, bias: Any) -> Array:
    """One large product for all time steps, in the place of a small one in each."""
    weights = convert_to_tensor(kernel)
    product = convert_to_tensor(inputs, weights.dtype) @ weights
    return product if bias is None else product + convert_to_tensor(bias)


def lstm(
    inputs: Any,
    initial_state_h: Any,
    initial_state_c: Any,
    mask: Any,
    kernel: Any,
    recurrent_kernel: Any,
    bias: Any,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
) -> Results:
    # Keras does not say here what a masked step should give.
    _refuse_unless(mask is None)
    recurrent = convert_to_tensor(recurrent_kernel)

    def step(row: Array, states: Sequence[Array]) -> tuple[Array, list[Array]]:
        admit, keep, candidate, reveal = _gates(row + states[0] @ recurrent, 4)
        cell = recurrent_activation(keep) * states[1]
        cell = cell + recurrent_activation(admit) * activation(candidate)
        hidden = recurrent_activation(reveal) * activation(cell)
        return hidden, [hidden, cell]

    rows = _projected(inputs, kernel, bias)
    states = [convert_to_tensor(x, rows.dtype) for x in (initial_state_h, initial_state_c)]
    return rnn(step, rows, states, go_backwards, unroll=unroll, return_all_outputs=return_sequences)


def gru(
    inputs: Any,
    initial_state: Any,
    mask: Any,
    kernel: Any,
    recurrent_kernel: Any,
    bias: Any,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
    reset_after: bool = True,
) -> Results:
    _refuse_unless(mask is None and reset_after)
    recurrent = convert_to_tensor(recurrent_kernel)
    input_bias, state_bias = (None, None) if bias is None else convert_to_tensor(bias)

    def step(row: Array, states: Sequence[Array]) -> tuple[Array, list[Array]]:
        given, own = _gates(row, 3), _gates(_projected(states[0], recurrent, state_bias), 3)
        keep = recurrent_activation(given[0] + own[0])
        reset = recurrent_activation(given[1] + own[1])
        hidden = keep * states[0] + (1 - keep) * activation(given[2] + reset * own[2])
        return hidden, [hidden]

    rows = _projected(inputs, kernel, input_bias)
    states = [convert_to_tensor(initial_state, rows.dtype)]
    return rnn(step, rows, states, go_backwards, unroll=unroll, return_all_outputs=return_sequences)


def bidirectional_lstm(*args: object, **kwargs: object) -> NoReturn:
    """Keras then runs the two directions as layers of their own."""
    raise NotImplementedError


bidirectional_gru = bidirectional_lstm


def cudnn_ok(*args: object, **kwargs: object) -> bool:
    return False
