"""A model's step as a compiled program.

The step is stateless only while it is traced. The program reads and updates the variables in
place, so a call passes nothing but the batch, and callbacks always see the present weights.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

import winesap as ws
from winesap import Array, _core
from winesap._atomic import as_one_step
from winesap._compile import CompiledFunction
from winesap.keras._backend.core._operators import keras_operators

Kind = Literal["train", "test", "predict"]


def _variable_groups(model: Any, kind: Kind) -> list[list[Any]]:
    groups = [model.trainable_variables, model.non_trainable_variables]
    if kind == "train":
        groups.append(model.optimizer.variables if model.optimizer else [])
    if kind != "predict":
        groups.append(model.metrics_variables)
    return groups


def _takes_state(step: Callable[..., Any]) -> bool:
    """A step in TensorFlow's style takes only the data, and assigns to variables itself."""
    try:
        inspect.signature(step).bind(None, None)
    except TypeError:
        return False
    return True


class StepFunction:
    """Runs batches through the model's `train_step`, `test_step` or `predict_step`."""

    def __init__(self, model: Any, kind: Kind) -> None:
        self._model, self._kind = model, kind
        self._groups: list[list[Any]] = []
        self._storages: list[list[Any]] = []
        self._eager = False
        self.compiled = self._compile()

    def _compile(self) -> CompiledFunction[..., Any]:
        step = functools.partial(self._trace)
        vars(step)["__name__"] = f"Keras's {self._kind} step"
        return ws.compile(step)

    def prepare(self) -> None:
        """Brings the variables to the current device, and forgets traces of other variables."""
        model, device = self._model, ws.device().id
        self._groups = _variable_groups(model, self._kind)
        for group in self._groups:
            for variable in group:
                variable.move_to(device)
        storages = [[variable.storage for variable in group] for group in self._groups]
        if ws.tree_map(id, storages) != ws.tree_map(id, self._storages):
            sizes = self.compiled.state_dict()
            self._storages, self.compiled = storages, self._compile()
            self.compiled.load_state_dict(sizes)
        # `jit_compile=False` is not heeded: on a Mac it has only ever meant "no XLA".
        layers = model._flatten_layers()
        self._eager = model.run_eagerly or not all(layer.supports_jit for layer in layers)

    def _step(self, batch: Any) -> Any:
        step = getattr(self._model, f"{self._kind}_step")
        if not _takes_state(step):
            return step(batch)
        before = [[variable.value for variable in group] for group in self._groups]
        result, after = step(tuple(map(list, before)), batch)
        if self._kind == "predict":
            after = before[0], after
        for group in zip(self._groups, before, after, strict=True):
            for variable, old, new in zip(*group, strict=True):
                if new is not old:
                    variable.assign(new)
        return result

    def _trace(self, *arrays: Array, nested: Any = None) -> Any:
        with keras_operators():
            result = self._step(arrays or nested)
        # A step may return a Keras variable, whose value is wanted as it is now.
        return ws.tree_map(lambda x: x.value if hasattr(x, "storage") else x, result)

    def _run_eagerly(self, batch: Any) -> Any:
        """As in a compiled step, no variable changes if a bad index is met."""
        trace = functools.partial(self._trace, nested=batch)
        result = as_one_step(lambda: _core.with_read_permit(trace))
        ws.evaluate(result, self._storages)
        return result

    def run(self, batch: Any) -> Any:
        """Starts the work, and does not wait for it."""
        if self._eager:
            return self._run_eagerly(batch)
        # The usual batch skips the nesting, which costs as much as a small model's step.
        is_flat = type(batch) is tuple and batch and _core.are_plain_arrays(batch)
        return self.compiled(*batch) if is_flat else self.compiled(nested=batch)

    def __call__(self, batches: Sequence[Any]) -> Any:
        """One execution: the last batch's logs, or the predictions for all."""
        results = [self.run(batch) for batch in batches]
        if self._kind != "predict" or len(results) == 1:
            return results[-1]
        return ws.tree_map(lambda *parts: ws.concat(parts), *results)
