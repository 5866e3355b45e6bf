"""The same layer in Winesap and in PyTorch, and the comparison of the two."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import winesap as ws

from cases import Trial


def assert_close(ours: Any, theirs: Any, note: object) -> None:
    expected = theirs.detach().numpy()
    assert ours.shape == expected.shape, note
    floor = 2e-5 * max(1, np.abs(np.nan_to_num(expected)).max(initial=0))
    np.testing.assert_allclose(ours.numpy(), expected, 1e-4, floor, err_msg=str(note))


def compare(trial: Trial, ours: Callable[..., ws.Array], theirs: Any, *inputs: Any) -> None:
    """The output, and the gradients of the floating inputs and of a module's parameters."""
    note = theirs, [x.shape for x in inputs]
    tensors = [torch.tensor(x, requires_grad=x.dtype.kind == "f") for x in inputs]
    expected = theirs(*tensors)
    cotangent = trial.array(expected.shape, high=1, low=-1)
    expected.backward(torch.tensor(cotangent))

    holder: Any = ws.nn.Module()
    holder.layer = ours
    holder.inputs = [ws.nn.Parameter(x) if x.dtype.kind == "f" else ws.asarray(x) for x in inputs]

    def total() -> tuple[ws.Array, ws.Array]:
        output = ours(*holder.inputs)
        return ws.sum(output * cotangent), output

    (_, output), gradients = ws.nn.value_and_grad(holder, total, has_aux=True)()
    ws.evaluate(output, gradients)
    assert_close(output, expected, note)
    for name, gradient in gradients.items():
        owner, _, rest = name.partition(".")
        source = tensors[int(rest)] if owner == "inputs" else theirs.get_parameter(rest)
        assert_close(gradient, source.grad, (name, note))


def twins(trial: Trial, name: str, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    """The same layer in both libraries, with the same random parameters."""
    theirs = getattr(torch.nn, name)(*args, **kwargs)
    for parameter in theirs.parameters():
        parameter.data = torch.tensor(trial.array(parameter.shape, low=-1, high=1))
    ours = getattr(ws.nn, name)(*args, **kwargs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs
