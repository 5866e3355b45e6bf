"""Changes to the derivative of a function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common import KerasVariable, backend_utils

import winesap as ws
from winesap import Array, _core
from winesap.errors import UsageError
from winesap.keras._backend.core._control import as_tensors
from winesap.keras._backend.core._operators import keras_operators
from winesap.keras._backend.core._tensors import convert_to_tensor


def stop_gradient(variable: Any) -> Any:
    return tree.map_structure(lambda x: _core.stop_gradient(convert_to_tensor(x)), variable)


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """The gradient of the sum of what `f` gives."""

    def differentiate(*args: Any, **kwargs: Any) -> Any:
        def total(*arguments: Any) -> Array:
            with keras_operators():
                return convert_to_tensor(f(*arguments, **kwargs)).sum()

        places = backend_utils.standardize_argnums(argnums, len(args))
        given = [as_tensors(x) if place in places else x for place, x in enumerate(args)]
        return ws.grad(total, places[0] if isinstance(argnums, int) else places)(*given)

    return differentiate


def _read(x: Any) -> Any:
    return x.value if isinstance(x, KerasVariable) else x


def _gradients_of_arrays(arguments: Sequence[Any], gradients: Any) -> list[Array | None]:
    if len(arguments) == 1 and not (isinstance(gradients, tuple | list) and len(gradients) == 1):
        gradients = (gradients,)
    if not isinstance(gradients, tuple | list) or len(gradients) != len(arguments):
        raise UsageError(f"custom_gradient: give {len(arguments)} gradients, one for each argument")
    found: list[Array | None] = []
    for argument, gradient in zip(arguments, gradients, strict=True):
        leaves = tree.flatten(argument)
        given = [None] * len(leaves) if gradient is None else tree.flatten(gradient)
        for leaf, part in zip(leaves, given, strict=True):
            if isinstance(leaf, Array):
                found.append(None if part is None else convert_to_tensor(part, leaf.dtype))
    return found


def custom_gradient(fun: Callable[..., Any]) -> Callable[..., Any]:
    """`fun` returns its result, and a function from the result's gradient to the arguments'."""

    @functools.wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = ws.tree_map(_read, (args, kwargs))
        result, rule = fun(*args, **kwargs)
        if not _core.in_gradient():
            return result

        def pull_back(cotangents: Sequence[Array]) -> list[Array | None]:
            return _gradients_of_arrays(args, rule(tree.pack_sequence_as(result, cotangents)))

        inputs = [leaf for leaf in tree.flatten(args) if isinstance(leaf, Array)]
        outputs = [convert_to_tensor(leaf) for leaf in tree.flatten(result)]
        return tree.pack_sequence_as(result, _core.custom_vjp(inputs, outputs, pull_back))

    return call


def remat(f: Callable[..., Any]) -> Callable[..., Any]:
    return ws.checkpoint(f)
