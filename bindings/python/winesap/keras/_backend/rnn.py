"""Recurrent layers: any cell as a scan along the time axis, and the usual ones as the core's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from keras.src import tree

import winesap as ws
from winesap import Array, _core
from winesap._core import CellActivation, CellKind, RecurrentCell
from winesap.errors import UsageError
from winesap.keras._backend.core import convert_to_tensor, scan
from winesap.keras._backend.core._control import as_tensors

Activation = Callable[[Array], Array]
# The last output, all outputs or the last alone along the time axis, and the last states.
Results = tuple[Any, Any, Any]


def _swap_time(values: Any) -> Any:
    return tree.map_structure(lambda x: ws.moveaxis(x, 0, 1), values)


def _steps_present(mask: Any) -> Array:
    present: Array = convert_to_tensor(tree.flatten(mask)[0], "bool")
    return ws.any(present, axis=tuple(range(2, present.ndim))) if present.ndim > 2 else present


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

    mask = None if mask is None else in_order(_steps_present(mask))
    rows = tree.map_structure(in_order, as_tensors(inputs))
    states, outputs = _run(
        step, rows, as_tensors(initial_states), mask, zero_output_for_mask, unroll
    )
    last = tree.map_structure(lambda x: x[-1], outputs)
    if not return_all_outputs:
        outputs = tree.map_structure(lambda x: x[None], last)
    return last, outputs if time_major else _swap_time(outputs), states


def _core_activation(function: Activation) -> CellActivation:
    # Keras imports its back end before it has defined these.
    from keras.src import activations

    for activation in CellActivation:
        if function is getattr(activations, activation.name):
            return activation
    raise NotImplementedError


def _cell(kind: CellKind, main: Activation, gate: Activation, is_plain: bool) -> RecurrentCell:
    """After NotImplementedError, Keras calls its own cell through `rnn`."""
    if not is_plain:
        raise NotImplementedError
    return RecurrentCell(kind, _core_activation(main), _core_activation(gate), kind is CellKind.gru)


def _held(outputs: Array, mask: Array, before: Array) -> Array:
    """As `_hold_outputs`, with no loop."""
    times = ws.arange(1, mask.shape[0] + 1, dtype=ws.int32)[:, None, None]
    latest = ws.broadcast_to(_core.cumulative_max(ws.where(mask, times, 0), 0), outputs.shape)
    return _core.take_along_axis(ws.concat([before[None], outputs]), latest, 0)


def _run_cell(
    cell: RecurrentCell,
    inputs: Any,
    states: Sequence[Any],
    kernels: Sequence[Any],
    biases: Sequence[Any],
    return_sequences: bool,
    go_backwards: bool,
    mask: Any = None,
    zero_absent: bool = False,
) -> Results:
    """`kernels` and `biases` have one for the input and one for the hidden state."""

    def in_order(x: Array) -> Array:
        x = ws.moveaxis(x, 0, 1)
        return ws.flip(x, axis=0) if go_backwards else x

    kernel, recurrent_kernel = map(convert_to_tensor, kernels)
    bias, recurrent_bias = (None if x is None else convert_to_tensor(x) for x in biases)
    rows = in_order(convert_to_tensor(inputs, kernel.dtype)) @ kernel
    first = [convert_to_tensor(x, rows.dtype) for x in states]
    mask = None if mask is None else in_order(_steps_present(mask))[..., None]
    outputs, last = cell.run(
        rows if bias is None else rows + bias, first, recurrent_kernel, recurrent_bias, mask
    )
    final = outputs[-1] if mask is not None and zero_absent else last[0]
    if not return_sequences:
        return final, final[:, None], last
    if mask is not None and not zero_absent:
        outputs = _held(outputs, mask, first[0])
    return final, ws.moveaxis(outputs, 0, 1), last


def run_layer(layer: Any, inputs: Any, states: Any, mask: Any, training: bool) -> Results:
    """For what Keras does not offer a back end: a `SimpleRNN`, and the meaning of a mask."""
    from keras.src import layers

    theirs = layer.cell
    kinds = {
        layers.SimpleRNNCell: CellKind.plain,
        layers.LSTMCell: CellKind.lstm,
        layers.GRUCell: CellKind.gru,
    }
    if type(theirs) not in kinds or getattr(layer, "use_cudnn", "auto") is False:
        raise NotImplementedError
    kind, drops = kinds[type(theirs)], training and theirs.dropout > 0
    is_plain = (
        not layer.unroll
        and len(inputs.shape) == 3
        and getattr(theirs, "reset_after", True)
        and not (training and theirs.recurrent_dropout > 0)
        and not (drops and getattr(theirs, "implementation", 2) == 1)
        and theirs.compute_dtype == layer.compute_dtype
    )
    gate = getattr(theirs, "recurrent_activation", theirs.activation)
    cell = _cell(kind, theirs.activation, gate, is_plain)
    if drops:
        inputs = inputs * theirs.get_dropout_mask(inputs[:, 0])[:, None]
    return _run_cell(
        cell,
        inputs,
        tree.flatten(states),
        (theirs.kernel, theirs.recurrent_kernel),
        _gru_biases(theirs.bias) if kind is CellKind.gru else (theirs.bias, None),
        layer.return_sequences,
        layer.go_backwards,
        mask,
        layer.zero_output_for_mask,
    )


def _gru_biases(bias: Any) -> Sequence[Any]:
    return (None, None) if bias is None else ws.unstack(convert_to_tensor(bias))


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
    # Keras does not say here what a masked step should give. It comes to `run_layer` next.
    cell = _cell(CellKind.lstm, activation, recurrent_activation, mask is None and not unroll)
    states, kernels = (initial_state_h, initial_state_c), (kernel, recurrent_kernel)
    return _run_cell(cell, inputs, states, kernels, (bias, None), return_sequences, go_backwards)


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
    is_plain = mask is None and reset_after and not unroll
    cell = _cell(CellKind.gru, activation, recurrent_activation, is_plain)
    kernels, biases = (kernel, recurrent_kernel), _gru_biases(bias)
    return _run_cell(cell, inputs, [initial_state], kernels, biases, return_sequences, go_backwards)


def bidirectional_lstm(*args: object, **kwargs: object) -> NoReturn:
    """Keras then runs the two directions as layers of their own."""
    raise NotImplementedError


bidirectional_gru = bidirectional_lstm


def cudnn_ok(*args: object, **kwargs: object) -> bool:
    return False
