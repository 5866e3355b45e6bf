"""Results on their way to the host: logs for callbacks, and predictions.

A read waits for all the work that the device has been given, so none is made that nobody asks for.
"""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from keras.src import tree
from keras.src.callbacks import CallbackList, ProgbarLogger
from keras.src.utils.python_utils import is_default, pythonify_logs

import winesap as ws
from winesap import Array
from winesap.errors import UsageError
from winesap.keras._backend.core import convert_to_numpy

_SECONDS_BETWEEN_BAR_UPDATES = 0.25
_MOST_UNREAD_BYTES = 64 * 2**20


def read_logs(logs: Any) -> dict[str, Any]:
    # Keras swallows the errors of a read, such as that for a label out of range.
    ws.synchronize()
    return dict(pythonify_logs(logs))


def as_callback_list(callbacks: Any, model: Any, verbose: Any, **options: Any) -> Any:
    if isinstance(callbacks, CallbackList):
        return callbacks
    made = CallbackList(
        callbacks, add_progbar=verbose != 0, verbose=verbose, model=model, **options
    )
    # Reading logs on another thread would hold up the next step just as long.
    made._async_train = made._async_test = made._async_predict = False
    return made


def _has_listener(callbacks: Any, kind: str, moment: str) -> bool:
    hooks = [f"on_{kind}_batch_{moment}", *([f"on_batch_{moment}"] if kind == "train" else [])]
    return type(callbacks) is not CallbackList or any(
        type(one) is not ProgbarLogger and not is_default(getattr(one, hook))
        for one in callbacks.callbacks
        for hook in hooks
    )


class BatchHooks:
    """Tells callbacks of each batch. The progress bar alone hears of only a few in each second."""

    def __init__(self, callbacks: Any, kind: str) -> None:
        self._begin = getattr(callbacks, f"on_{kind}_batch_begin")
        self._end = getattr(callbacks, f"on_{kind}_batch_end")
        self._tells_begin = _has_listener(callbacks, kind, "begin")
        self._tells_end = _has_listener(callbacks, kind, "end")
        self._reads = kind != "predict"
        bars = [one for one in callbacks.callbacks if type(one) is ProgbarLogger]
        # A bar is silent while `fit` validates.
        self._bars = [bar for bar in bars if not (kind == "test" and bar._called_in_fit)]
        self._draws = any(bar.verbose == 1 for bar in self._bars)
        self._due = 0.0

    def begin(self, step: int) -> None:
        if self._tells_begin:
            self._begin(step)

    def end(self, step: int, logs: Any) -> None:
        if self._tells_end or (self._draws and time.monotonic() >= self._due):
            self._end(step, read_logs(logs) if self._reads else logs)
            self._due = time.monotonic() + _SECONDS_BETWEEN_BAR_UPDATES
        else:
            for bar in self._bars:
                bar.seen = step + 1


class Predictions:
    """Collects the outputs of batches, and moves them to the host many at a time."""

    def __init__(self) -> None:
        self._first: Any = None
        self._read: list[list[Any]] = []
        self._unread: list[list[Any]] = []
        self._unread_bytes = 0

    def add(self, outputs: Any) -> None:
        if not self._read and not self._unread:
            self._first = outputs
        self._unread.append(tree.flatten(outputs))
        self._unread_bytes += sum(x.nbytes for x in self._unread[-1] if isinstance(x, Array))
        if self._unread_bytes > _MOST_UNREAD_BYTES:
            self._fetch()

    def _fetch(self) -> None:
        for leaves in self._unread:
            self._read.append([None if x is None else convert_to_numpy(x) for x in leaves])
        self._unread, self._unread_bytes = [], 0

    def joined(self) -> Any:
        self._fetch()
        if not self._read:
            raise UsageError("predict: the data has no batches; give at least one sample")
        columns = zip(*self._read, strict=True)
        joined = [None if parts[0] is None else np.concatenate(parts) for parts in columns]
        return tree.pack_sequence_as(self._first, joined)
