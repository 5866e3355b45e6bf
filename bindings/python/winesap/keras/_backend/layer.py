"""The base of every Keras layer."""

from __future__ import annotations

from typing import Any

from winesap._rebinding import marked
from winesap.keras._backend.core import _operators

_operators.install()


class Layer:
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with _operators.keras_operators():
            # Keras puts its `Operation` next in the order of the bases.
            return marked(super().__call__(*args, **kwargs))  # type: ignore[misc]
