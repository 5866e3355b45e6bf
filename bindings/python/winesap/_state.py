"""Training state beside the weights: what schedulers and scalers keep."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from winesap import _core
from winesap._array import Array, Variable
from winesap._creation import asarray
from winesap._devices import Device
from winesap.errors import UsageError

Self = TypeVar("Self", bound="Rebuilt")


class Stateful(ABC):
    @abstractmethod
    def _state(self) -> dict[str, Variable]: ...

    def state_dict(self) -> dict[str, Array]:
        """The present state, as arrays."""
        return {name: variable.value for name, variable in self._state().items()}

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores what `state_dict` gave. If this raises, nothing has changed."""
        own = self._state()
        values = {name: asarray(value) for name, value in state_dict.items()}
        for name in sorted(own.keys() | values.keys()):
            if name not in own or name not in values or own[name].shape != values[name].shape:
                kind = type(self).__name__
                raise UsageError(f"load_state_dict: {name!r} differs from that of this {kind}")
        for name, variable in own.items():
            variable.assign(values[name])


class Rebuilt(Stateful):
    """Is pickled and copied as the arguments that made it, and its state."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls: type[Self], *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        made._arguments = args, kwargs
        return made

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": self._arguments, "state": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._arguments = args, kwargs = state["arguments"]
        type(self).__init__(self, *args, **kwargs)
        self.load_state_dict(state["state"])


# State that is made apart from any model, as a scaler's is, with the variable whose device it
# keeps to. Until that is known, it leaves its device with any model.
followers: weakref.WeakKeyDictionary[Stateful, Variable | None] = weakref.WeakKeyDictionary()


def follow_move(origins: Collection[Device], destination: str) -> None:
    """To be called after a model has moved."""
    for follower, leader in list(followers.items()):
        for variable in follower._state().values():
            if variable.device in origins:
                place = destination if leader is None else str(leader.device)
                _core.move_variable(variable, variable.dtype, place)
