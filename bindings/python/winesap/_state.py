"""Training state beside the weights: what schedulers and scalers keep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

from winesap._array import Array, Variable
from winesap._creation import asarray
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
