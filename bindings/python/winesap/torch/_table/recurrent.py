"""The cells that PyTorch's LSTM and GRU call on any device but the CPU."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap.torch._table.common import narrow, pull_back, wide
from winesap.torch._table.registry import implement

Maybe = Array | None


def _parts(x: Array, count: int) -> list[Array]:
    width = x.shape[1] // count
    return [narrow(x, 1, place * width, width) for place in range(count)]


def _biased(gates: Array, bias: Maybe) -> Array:
    return wide(gates) if bias is None else wide(gates) + bias


def _lstm(gates: Array, cell: Array) -> list[Array]:
    return _core.RecurrentCell(_core.CellKind.lstm).apply_gates([gates], [cell])


@implement("_thnn_fused_lstm_cell")
def lstm_cell(
    from_input: Array, from_hidden: Array, cell: Array, input_bias: Maybe, hidden_bias: Maybe
) -> tuple[Array, Array, Array]:
    """The third result is a workspace, whose contents are the device's choice."""
    gates = _biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)
    hidden, cell = _lstm(gates, cell)
    return hidden, cell, gates


@implement("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(
    of_hidden: Maybe, of_cell: Maybe, cell: Array, new_cell: Array, gates: Array, has_bias: bool
) -> tuple[Array, Array, Maybe]:
    inputs = [wide(gates), wide(cell)]
    given = [_core.full_like(inputs[1], 0) if x is None else wide(x) for x in (of_hidden, of_cell)]
    of_gates, of_old_cell = _core.pullback(lambda x: _lstm(x[0], x[1]), inputs).apply(given)
    return of_gates, of_old_cell, of_gates.sum(0) if has_bias else None


def _gru(workspace: Array) -> Array:
    """The workspace has the reset and update gates, both parts of the new gate, and the state."""
    reset, update, from_input, from_hidden, hidden = _parts(workspace, 5)
    nothing = _core.full_like(hidden, 0)
    parts = ([reset, update, from_input], [nothing, nothing, from_hidden])
    gates = [_core.concat(part, 1) for part in parts]
    return _core.RecurrentCell(_core.CellKind.gru).apply_gates(gates, [hidden])[0]


@implement("_thnn_fused_gru_cell")
def gru_cell(
    from_input: Array, from_hidden: Array, hidden: Array, input_bias: Maybe, hidden_bias: Maybe
) -> tuple[Array, Array]:
    a, b = _parts(_biased(from_input, input_bias), 3), _parts(_biased(from_hidden, hidden_bias), 3)
    workspace = _core.concat([a[0] + b[0], a[1] + b[1], a[2], b[2], wide(hidden)], 1)
    return _gru(workspace), workspace


@implement("_thnn_fused_gru_cell_backward")
def gru_cell_backward(gradient: Array, workspace: Array, has_bias: bool) -> tuple[Maybe, ...]:
    reset, update, *new, hidden = _parts(pull_back(_gru, [wide(workspace)], gradient)[0], 5)
    gates = [_core.concat([reset, update, part], 1) for part in new]
    return *gates, hidden, *(part.sum(0) if has_bias else None for part in gates)
