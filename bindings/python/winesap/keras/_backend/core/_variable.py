"""Keras's variables, each kept in a Winesap variable so that compiled steps update it in place."""

from __future__ import annotations

from typing import Any

import numpy as np
from keras.src.backend.common import KerasVariable
from numpy.typing import NDArray

import winesap as ws
from winesap import Array
from winesap._rebinding import marked
from winesap.keras._backend.core._tensors import convert_to_numpy, convert_to_tensor


class Variable(KerasVariable):
    # None until a deferred initializer has run.
    storage: ws.Variable | None = None

    @property
    def _value(self) -> Array | None:
        return None if self.storage is None else marked(self.storage.value)

    @_value.setter
    def _value(self, value: Array | None) -> None:
        self.storage = None if value is None else ws.Variable(value)

    def _initialize(self, value: Array) -> None:
        self._value = value

    def _direct_assign(self, value: Array) -> None:
        if self.storage is None:
            self._value = value
        else:
            self.storage.assign(value)

    def _convert_to_tensor(self, value: object, dtype: Any = None) -> Array:
        return convert_to_tensor(value, dtype)

    def move_to(self, device: str) -> None:
        if self.storage is not None and self.storage._device_id != device:
            self._value = self.storage.to_device(device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(convert_to_numpy(self.value), dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "storage": None if self.storage is None else self.numpy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if state["storage"] is not None:
            self._value = convert_to_tensor(state["storage"], self._dtype)
