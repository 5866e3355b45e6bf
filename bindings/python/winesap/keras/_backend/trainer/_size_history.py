"""Carries the training step's history of sizes through Keras's files.

That history decides which programs run, and so how they round: with it a run whose sizes vary
resumes bit for bit. Keras saves every saveable attribute of a model, and other back ends, which
have no such attribute, skip its entry.
"""

from __future__ import annotations

import json
import weakref
from typing import Any

import numpy as np
from keras.src.saving.keras_saveable import KerasSaveable
from keras.src.saving.saving_lib import H5IOStore

from winesap.keras._backend.trainer._functions import StepFunction


# Keras's file editor would take a dataset for a weight, so in the files that it opens the history
# is an attribute. Shards find only their datasets.
def _write(store: Any, text: str) -> None:
    if type(store) is H5IOStore:
        store.h5_file.attrs[store._h5_entry_path] = text
    else:
        store["0"] = np.frombuffer(text.encode(), np.uint8)


def _read(store: Any) -> str:
    if type(store) is H5IOStore:
        return str(store.h5_file.attrs.get(store._h5_entry_path, "{}"))
    return np.asarray(store["0"]).tobytes().decode() if "0" in store else "{}"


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
        if state:
            arrays = {name: np.asarray(x) for name, x in state.items()}
            _write(store, json.dumps({k: (x.tolist(), x.dtype.name) for k, x in arrays.items()}))

    def load_own_variables(self, store: Any) -> None:
        self._loaded = {name: np.array(*x) for name, x in json.loads(_read(store)).items()}

    def hand_to(self, function: StepFunction) -> None:
        loaded, self._loaded = self._loaded, {}
        function.compiled.load_state_dict(loaded)
