"""`nn.LSTM`, `nn.GRU` and `nn.RNN`, with each layer as one op of the tape.

Left alone, PyTorch would run ops for each time step, and every length would be another program.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from winesap import _core
from winesap._array import Array
from winesap._core import RNNMode
from winesap.errors import ShapeError
from winesap.torch._device.dispatch import kernel_for
from winesap.torch._device.memory import NAME, is_ours
from winesap.torch._device.operations import Operation

aten = torch.ops.aten
_OPS = {
    RNNMode.lstm: aten.lstm.input,
    RNNMode.gru: aten.gru.input,
    RNNMode.tanh: aten.rnn_tanh.input,
    RNNMode.relu: aten.rnn_relu.input,
}


def _layer(mode: RNNMode, directions: int, arrays: Sequence[Array]) -> list[Array]:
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
    output, last = _core.rnn(mode, x, state, placed, options, False, None)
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
        mode, directions, arrays, gradients = args
        layer = functools.partial(_layer, mode, directions)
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


def _differentiable_gradients(
    mode: RNNMode, directions: int, tensors: Sequence[Tensor], gradients: Sequence[Tensor]
) -> list[Tensor | None]:
    # Each is a source of its own, even where one tensor is given twice.
    sources = [x.view_as(x) for x in tensors]
    x, state, weights = _split(mode, sources)
    first, has_bias = state if mode is RNNMode.lstm else state[0], len(weights) // directions >= 4
    options = has_bias, 1, 0.0, False, directions == 2, False
    results = _step_by_step(_OPS[mode], x, first, weights, *options)
    wanted = [x for x in sources if x.requires_grad]
    found = iter(torch.autograd.grad(results, wanted, gradients, create_graph=True))
    return [next(found) if x.requires_grad else None for x in sources]


class _RecurrentLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, mode: RNNMode, directions: int, *tensors: Tensor) -> Any:
        context.form = mode, directions
        context.save_for_backward(*tensors)
        return tuple(_kernel(mode, directions, tensors, ()))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        differentiate = _differentiable_gradients if torch.is_grad_enabled() else _kernel
        mode, directions = context.form
        return None, None, *differentiate(mode, directions, context.saved_tensors, gradients)


def _is_usual(tensors: Sequence[Tensor]) -> bool:
    """Tracers, transforms and errors are left to PyTorch's own form."""
    return (
        all(type(x) in (Tensor, torch.nn.Parameter) and is_ours(x) and x.numel() for x in tensors)
        and all(x.dtype is tensors[0].dtype and x.is_floating_point() for x in tensors)
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and torch._C._len_torch_dispatch_stack() == 0
    )


def _run(mode: RNNMode, x: Tensor, first: Any, weights: Sequence[Tensor], *options: Any) -> Any:
    _, layers, dropout, training, is_bidirectional, batch_first = options
    tensors = [x, *(first if mode is RNNMode.lstm else [first]), *weights]
    if torch.is_autocast_enabled(NAME):
        narrow = torch.get_autocast_dtype(NAME)
        tensors = [t.to(narrow) if t.dtype is torch.float32 else t for t in tensors]
    if not _is_usual(tensors):
        return _step_by_step(_OPS[mode], x, first, weights, *options)
    x, state, weights = _split(mode, tensors)
    x, directions, count = (
        x.transpose(0, 1) if batch_first else x,
        1 + is_bidirectional,
        len(weights),
    )
    last_states = []
    for layer in range(layers):
        own_state = [part[layer * directions : (layer + 1) * directions] for part in state]
        own_weights = weights[layer * count // layers : (layer + 1) * count // layers]
        x = torch.dropout(x, dropout, training) if layer else x
        x, *last = _RecurrentLayer.apply(mode, directions, x, *own_state, *own_weights)
        last_states.append(last)
    return x.transpose(0, 1) if batch_first else x, *map(torch.cat, zip(*last_states, strict=True))


def overrides() -> dict[tuple[Any, str], Callable[..., Any]]:
    """By op and dispatch key."""
    return {
        (op, key): functools.partial(_run, mode)
        for mode, op in _OPS.items()
        for key in ("PrivateUse1", "AutogradPrivateUse1")
    }
