"""`nn.LSTM`, `nn.GRU` and `nn.RNN`, with each layer as one op of the tape.

Left alone, PyTorch would run ops for each time step, and every length would be another program. The
same holds for packing a batch, which here is a gather.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from winesap import _core
from winesap._array import Array
from winesap._core import RNNMode
from winesap.errors import ShapeError
from winesap.torch._device.dispatch import kernel_for
from winesap.torch._device.memory import NAME, is_carried, is_ours
from winesap.torch._device.operations import Operation

aten = torch.ops.aten
_OPS = {
    RNNMode.lstm: aten.lstm,
    RNNMode.gru: aten.gru,
    RNNMode.tanh: aten.rnn_tanh,
    RNNMode.relu: aten.rnn_relu,
}


def _layer(
    mode: RNNMode, directions: int, lengths: Array | None, arrays: Sequence[Array]
) -> list[Array]:
    """From the sequence, the first state and the weights to the outputs and the last state."""
    x, state, weights = _split(mode, arrays)
    count = len(weights) // directions
    has_bias, projects = count >= 4, count % 2 == 1
    # The core has five places for each direction.
    placed: list[Array | None] = []
    for first in range(0, len(weights), count):
        own = weights[first : first + count]
        placed += [*own[:2], *(own[2:4] if has_bias else [None] * 2), own[-1] if projects else None]
    projection = weights[-1].shape[0] if projects else 0
    options = _core.RNNOptions(1, has_bias, False, 0.0, directions == 2, projection)
    output, last = _core.rnn(mode, x, state, placed, options, False, lengths)
    return [_core.astype(result, x.dtype) for result in (output, *last)]


def _split(mode: RNNMode, given: Sequence[Any]) -> tuple[Any, Sequence[Any], Sequence[Any]]:
    end = 3 if mode is RNNMode.lstm else 2
    return given[0], given[1:end], given[end:]


class _Layer(Operation):
    """With gradients for the results of `_layer`, it gives those for its arrays."""

    def __init__(self) -> None:
        self.op, self.fixed, self.writes = "a recurrent layer", (1,), ()
        self.takes_data = self.draws = self.returns_first = self.in_place = False
        # It is worth compiling even alone.
        self.weight = 16

    def compute(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Sequence[Any]]:
        mode, directions, lengths, arrays, gradients = args
        layer = functools.partial(_layer, mode, directions, lengths)
        try:
            return _core.pullback(layer, arrays).apply(gradients) if gradients else layer(
                arrays
            ), ()
        except ShapeError as error:
            raise RuntimeError(str(error)) from None

    def predict(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return None


_kernel = kernel_for(_Layer(), False)


def _step_by_step(op: Any, *args: Any) -> Any:
    return op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args)


def _rows_at(x: Tensor, places: Tensor) -> Tensor:
    return x.index_select(0, places.to(x.device))


# For both of these, PyTorch's own op finds the places, and checks the arguments.
def _pack(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    places = torch.arange(math.prod(x.shape[:2]), device="cpu").view(x.shape[:2])
    places, batch_sizes = aten._pack_padded_sequence(places, lengths, batch_first)
    return _rows_at(x.flatten(0, 1), places), batch_sizes


def _unpack(
    x: Tensor, batch_sizes: Tensor, batch_first: bool, filling: float, total_length: int
) -> tuple[Tensor, Tensor]:
    places = torch.arange(1, len(x) + 1, device="cpu")
    places, lengths = aten._pad_packed_sequence(places, batch_sizes, batch_first, 0, total_length)
    rows = torch.cat([x.new_full((1, *x.shape[1:]), filling), x])
    return _rows_at(rows, places.flatten()).unflatten(0, places.shape), lengths


def _differentiable_gradients(
    mode: RNNMode,
    directions: int,
    lengths: Tensor | None,
    tensors: Sequence[Tensor],
    gradients: Sequence[Tensor],
) -> list[Tensor | None]:
    # Each is a source of its own, even where one tensor is given twice.
    sources = [x.view_as(x) for x in tensors]
    x, state, weights = _split(mode, sources)
    first, has_bias = state if mode is RNNMode.lstm else state[0], len(weights) // directions >= 4
    options = first, weights, has_bias, 1, 0.0, False, directions == 2
    if lengths is None:
        results = _step_by_step(_OPS[mode].input, x, *options, False)
    else:
        rows, batch_sizes = _pack(x, lengths.cpu(), False)
        rows, *last = _step_by_step(_OPS[mode].data, rows, batch_sizes, *options)
        results = _unpack(rows, batch_sizes, False, 0, -1)[0], *last
    wanted = [x for x in sources if x.requires_grad]
    found = iter(torch.autograd.grad(results, wanted, gradients, create_graph=True))
    return [next(found) if x.requires_grad else None for x in sources]


class _RecurrentLayer(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, mode: RNNMode, directions: int, lengths: Tensor | None, *tensors: Tensor
    ) -> Any:
        context.form = mode, directions, lengths
        context.save_for_backward(*tensors)
        return tuple(_kernel(mode, directions, lengths, tensors, ()))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        differentiate = _differentiable_gradients if torch.is_grad_enabled() else _kernel
        mode, directions, lengths = context.form
        found = differentiate(mode, directions, lengths, context.saved_tensors, gradients)
        return None, None, None, *found


def _usual_tensors(mode: RNNMode, x: Tensor, first: Any, weights: Sequence[Tensor]) -> list[Tensor]:
    """As autocast has them. None at all for tracers, transforms and errors, which are PyTorch's."""
    tensors = [x, *(first if mode is RNNMode.lstm else [first]), *weights]
    if torch.is_autocast_enabled(NAME):
        narrow = torch.get_autocast_dtype(NAME)
        tensors = [t.to(narrow) if t.dtype is torch.float32 else t for t in tensors]
    is_usual = (
        all(type(x) in (Tensor, torch.nn.Parameter) and is_ours(x) and x.numel() for x in tensors)
        and all(x.dtype is tensors[0].dtype and x.is_floating_point() for x in tensors)
        and not is_carried(tensors[0].dtype)
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and torch._C._len_torch_dispatch_stack() == 0
    )
    return tensors if is_usual else []


def _run_layers(
    mode: RNNMode, tensors: Sequence[Tensor], lengths: Tensor | None, options: Sequence[Any]
) -> tuple[Tensor, ...]:
    """Time comes first in the sequence."""
    _, layers, dropout, training, is_bidirectional = options
    x, state, weights = _split(mode, tensors)
    directions, count = 1 + is_bidirectional, len(weights)
    last_states = []
    for layer in range(layers):
        own_state = [part[layer * directions : (layer + 1) * directions] for part in state]
        own_weights = weights[layer * count // layers : (layer + 1) * count // layers]
        x = torch.dropout(x, dropout, training) if layer else x
        x, *last = _RecurrentLayer.apply(mode, directions, lengths, x, *own_state, *own_weights)
        last_states.append(last)
    return x, *map(torch.cat, zip(*last_states, strict=True))


def _run(mode: RNNMode, x: Tensor, first: Any, weights: Sequence[Tensor], *options: Any) -> Any:
    tensors, batch_first = _usual_tensors(mode, x, first, weights), options[-1]
    if not tensors:
        return _step_by_step(_OPS[mode].input, x, first, weights, *options)
    if batch_first:
        tensors[0] = tensors[0].transpose(0, 1)
    x, *last = _run_layers(mode, tensors, None, options[:-1])
    return x.transpose(0, 1) if batch_first else x, *last


def _run_packed(
    mode: RNNMode,
    x: Tensor,
    batch_sizes: Tensor,
    first: Any,
    weights: Sequence[Tensor],
    *options: Any,
) -> Any:
    tensors = _usual_tensors(mode, x, first, weights)
    if not tensors:
        return _step_by_step(_OPS[mode].data, x, batch_sizes, first, weights, *options)
    tensors[0], lengths = _unpack(tensors[0], batch_sizes, False, 0, -1)
    x, *last = _run_layers(mode, tensors, lengths.to(x.device), options)
    return _pack(x, lengths, False)[0], *last


def overrides() -> dict[tuple[Any, str], Callable[..., Any]]:
    """By op and dispatch key."""
    kernels: dict[Any, Callable[..., Any]] = {
        aten._pack_padded_sequence.default: _pack,
        aten._pad_packed_sequence.default: _unpack,
    }
    for mode, packet in _OPS.items():
        kernels[packet.input] = functools.partial(_run, mode)
        kernels[packet.data] = functools.partial(_run_packed, mode)
    return {
        (op, key): kernel
        for op, kernel in kernels.items()
        for key in ("PrivateUse1", "AutogradPrivateUse1")
    }
