"""The shapes and dtypes that a function gives, found with no work on a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from keras.src import tree
from keras.src.backend.common import KerasVariable
from keras.src.backend.common.keras_tensor import KerasTensor
from keras.src.backend.common.stateless_scope import StatelessScope
from keras.src.backend.common.symbolic_scope import SymbolicScope

from winesap import Array, _core
from winesap.errors import UsageError
from winesap.keras._backend.core._operators import keras_operators
from winesap.keras._backend.core._tensors import to_winesap_dtype

# An unknown length is tried as each of these, and a result's length that differs is unknown too.
# They can be halved five times, as U-Nets need, and still differ after two more halvings.
_TRIAL_LENGTHS = (96, 160)


class _Traced(Exception):
    """Ends a trace before it is compiled."""


def _trial(fn: Callable[..., Any], arguments: Any, unknown: int) -> Any:
    leaves = tree.flatten(arguments)
    zeros = [
        _core.full([unknown if n is None else n for n in x.shape], 0, to_winesap_dtype(x.dtype))
        for x in leaves
        if isinstance(x, KerasTensor)
    ]
    results = []

    def call(tensors: Sequence[Array]) -> list[Array]:
        given = iter(tensors)
        filled = [next(given) if isinstance(x, KerasTensor) else x for x in leaves]
        args, kwargs = tree.pack_sequence_as(arguments, filled)
        with StatelessScope():
            results.append(fn(*args, **kwargs))
        raise _Traced

    with suppress(_Traced):
        try:
            _core.CompiledProgram().run(call, zeros)
        except UsageError as error:
            if type(error) is not UsageError:
                raise
        # The function may read its data, which a trace does not have.
        call(zeros)
    return results[0]


def _describe(first: Any, second: Any) -> Any:
    if not isinstance(first, Array | KerasVariable):
        return first
    lengths = zip(first.shape, second.shape, strict=True)
    return KerasTensor([one if one == other else None for one, other in lengths], first.dtype)


def compute_output_spec(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    arguments = (args, kwargs)
    has_unknown = any(
        isinstance(x, KerasTensor) and None in x.shape for x in tree.flatten(arguments)
    )
    with StatelessScope(), SymbolicScope(), keras_operators():
        first = _trial(fn, arguments, _TRIAL_LENGTHS[0])
        second = _trial(fn, arguments, _TRIAL_LENGTHS[1]) if has_unknown else first
        return tree.map_structure(_describe, first, second)
