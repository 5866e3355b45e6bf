"""Updates of variables, and added losses, inside traced branches and loop bodies.

Winesap's `cond` and `scan` see the writes to its own variables. In a stateless scope Keras makes
none, and notes the new values in the scope instead. Those must be selected and carried here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from keras.src.backend.common import global_state
from keras.src.backend.common.stateless_scope import StatelessScope, get_stateless_scope

import winesap as ws
from winesap import Array
from winesap.keras._backend.core._tensors import convert_to_tensor

Result = TypeVar("Result")

# Where `add_loss` leaves each loss, with its layer, while a branch or a body is traced.
held_losses: ContextVar[list[tuple[Any, Any]] | None] = ContextVar("held_losses", default=None)


@contextmanager
def as_stateless_scope(scope: Any) -> Iterator[None]:
    """Makes `scope` the current one, or with None leaves them all for a while."""
    outer = get_stateless_scope()
    global_state.set_global_attribute("stateless_scope", scope)
    try:
        yield
    finally:
        global_state.set_global_attribute("stateless_scope", outer)


def stored_value(variable: Any) -> Array:
    """The present value, in the variable's own dtype even under mixed precision."""
    scope = get_stateless_scope()
    value = None if scope is None else scope.get_current_value(variable)
    value = variable._value if value is None else value
    result: Array = variable.value.astype(variable._dtype) if value is None else value
    return result


class HeldUpdates(StatelessScope):
    """Keeps losses from their layers, and updates from any enclosing stateless scope."""

    def __init__(self) -> None:
        self.outer = get_stateless_scope()
        super().__init__()
        self.added_losses: list[tuple[Any, Any]] = []
        self.written: dict[int, Any] = {}

    def add_update(self, update: tuple[Any, Array]) -> None:
        super().add_update(update)
        self.written[id(update[0])] = update[0]

    def get_current_value(self, variable: Any) -> Any:
        value = super().get_current_value(variable)
        return self.outer.get_current_value(variable) if value is None else value

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        token = held_losses.set(self.added_losses)
        try:
            with as_stateless_scope(None if self.outer is None else self):
                return function(*arguments)
        finally:
            held_losses.reset(token)


def held_pairs(first: HeldUpdates, second: HeldUpdates) -> list[tuple[Array, Array]]:
    """After either branch: each variable that one of them updates, then each loss that one adds."""
    variables = (first.written | second.written).values()
    pairs = [(first.run(stored_value, x), second.run(stored_value, x)) for x in variables]
    for branch in first, second:
        for _, added in branch.added_losses:
            loss = convert_to_tensor(added)
            none = ws.zeros_like(loss)
            pairs.append((loss, none) if branch is first else (none, loss))
    return pairs


def settle_branches(first: HeldUpdates, second: HeldUpdates, chosen: Sequence[Array]) -> None:
    """`chosen` has a value from each of `held_pairs`."""
    values = iter(chosen)
    for variable in (first.written | second.written).values():
        variable.assign(next(values))
    for layer, _ in first.added_losses + second.added_losses:
        layer.add_loss(next(values))


class _MoreVariables(Exception):
    pass


class CarriedVariables:
    """The variables that a loop's body updates, and then the total loss of each layer that adds
    one there. They are found by tracing it.
    """

    def __init__(self) -> None:
        self.variables: dict[int, Any] = {}
        self.layers: dict[int, Any] = {}

    def turn(
        self, values: Sequence[Array], body: Callable[..., Result], *arguments: Any
    ) -> tuple[Result, list[Array]]:
        scope = HeldUpdates()
        scope.state_mapping.update(zip(self.variables, values, strict=False))
        totals = dict(zip(self.layers, values[len(self.variables) :], strict=True))
        result = scope.run(body, *arguments)
        layers = {id(layer): layer for layer, _ in scope.added_losses}
        if scope.written.keys() - self.variables.keys() or layers.keys() - self.layers.keys():
            self.variables |= scope.written
            self.layers |= layers
            raise _MoreVariables
        for layer, loss in scope.added_losses:
            total = totals[id(layer)]
            totals[id(layer)] = total + convert_to_tensor(loss, total.dtype).sum()
        return result, [*(scope.state_mapping[key] for key in self.variables), *totals.values()]

    def around(self, loop: Callable[[list[Array]], tuple[Result, list[Array]]]) -> Result:
        """Runs a loop that takes the variables' first values and also gives their last."""
        while True:
            first = [stored_value(variable) for variable in self.variables.values()]
            try:
                result, values = loop(first + [convert_to_tensor(0.0) for _ in self.layers])
            except _MoreVariables:
                continue
            for variable, value in zip(self.variables.values(), values, strict=False):
                variable.assign(value)
            for layer, total in zip(self.layers.values(), values[len(first) :], strict=True):
                layer.add_loss(total)
            return result
