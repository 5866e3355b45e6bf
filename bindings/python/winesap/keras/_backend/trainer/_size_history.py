"""Carries the training step's history of sizes through Keras's files.

That history decides which programs run, and so how they round: with it a run whose sizes vary
resumes bit for bit. Keras saves every saveable attribute of a model, and other back ends, which
have no such attribute, skip its entry.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
from keras.src.saving.keras_saveable import KerasSaveable

from winesap._compile import OWN_STATE
from winesap.keras._backend.trainer._functions import StepFunction


class SizeHistory(KerasSaveable):
    def __init__(self, model: Any) -> None:
        # Loading would follow a plain reference back into the model, without end.
        self._model = weakref.ref(model)
        # What was loaded, until a training step takes it.
        self._loaded: dict[str, Any] = {}

    def _obj_type(self) -> str:
        return "Operation"

    def save_own_variables(self, store: Any) -> None:
        state, function = self._loaded, getattr(self._model(), "train_function", None)
        if not state and isinstance(function, StepFunction):
            state = function.compiled.state_dict()
        for name, array in state.items():
            store[name] = np.asarray(array)

    def load_own_variables(self, store: Any) -> None:
        self._loaded = {name: np.asarray(store[name]) for name in OWN_STATE if name in store}

    def hand_to(self, function: StepFunction) -> None:
        loaded, self._loaded = self._loaded, {}
        function.compiled.load_state_dict(loaded)
