"""Reverse-mode derivatives of functions on nested lists, tuples and dicts of arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._dtypes import FLOATING
from winesap._rebinding import pass_marks
from winesap._shapes import Ints, as_ints
from winesap._trees import flatten, flatten_like, unflatten
from winesap.errors import DTypeError, ShapeError, UsageError


def _floating_arrays(leaves: Sequence[object]) -> list[Array]:
    arrays = [asarray(leaf) for leaf in leaves]
    for array in arrays:
        if array.dtype not in FLOATING:
            raise DTypeError(
                f"grad: an input is {array.dtype.name}, but only floats have gradients; "
                "pass it as an argument that is not differentiated"
            )
    return arrays


class Result:
    """Keeps the auxiliary value of a function, which the library's transforms do not carry."""

    def __init__(self, has_aux: bool) -> None:
        self.has_aux = has_aux
        self.aux: Any = None

    def without_aux(self, returned: Any) -> Any:
        if not self.has_aux:
            return returned
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError("with has_aux, the function must return a pair")
        value, self.aux = returned
        return value

    def loss(self, returned: Any) -> Array:
        value = self.without_aux(returned)
        if not isinstance(value, Array | float):
            kind = type(value).__name__
            raise TypeError(f"grad: the function returns a {kind}, not one number; see has_aux")
        return asarray(value)

    def with_aux(self, value: Array) -> Any:
        return (value, self.aux) if self.has_aux else value


def value_and_grad(
    fun: Callable[..., Any], argnums: Ints = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the value of `fun` and its gradient, nested as the argument is.

    With several `argnums` the gradient is a tuple. With `has_aux`, `fun` returns the value and
    something else, and that pair takes the value's place.
    """

    @functools.wraps(fun, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        chosen = as_ints(argnums)
        if any(not -len(args) <= number < len(args) for number in chosen):
            raise UsageError(f"grad: argnums is {argnums}, and the call has {len(args)} arguments")
        leaves, structure = flatten(tuple(args[number] for number in chosen))
        result = Result(has_aux)

        def call(watched: Sequence[Array]) -> Array:
            pass_marks(leaves, watched)
            arguments = list(args)
            for number, tree in zip(chosen, unflatten(structure, watched), strict=True):
                arguments[number] = tree
            return result.loss(fun(*arguments, **kwargs))

        value, gradients = _core.value_and_grad(call, _floating_arrays(leaves))
        trees = unflatten(structure, gradients)
        return result.with_aux(value), trees[0] if isinstance(argnums, int) else trees

    return differentiated


def grad(fun: Callable[..., Any], argnums: Ints = 0, has_aux: bool = False) -> Callable[..., Any]:
    """As `value_and_grad`, but gives the gradient alone, or with `has_aux` the gradient and aux."""
    both = value_and_grad(fun, argnums, has_aux)

    @functools.wraps(fun, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Calls `fun`, and gives its result, a pullback, and with `has_aux` the auxiliary value.

    The pullback takes a cotangent, nested as the result is, and gives a tuple with a gradient for
    each of `primals`.
    """
    leaves, structure = flatten(primals)
    result = Result(has_aux)
    structures = []

    def call(watched: Sequence[Array]) -> list[Array]:
        pass_marks(leaves, watched)
        outputs, nesting = flatten(result.without_aux(fun(*unflatten(structure, watched))))
        structures.append(nesting)
        return [asarray(output) for output in outputs]

    recorded = _core.pullback(call, _floating_arrays(leaves))

    def pull_back(cotangent: Any) -> Any:
        given = flatten_like(structures[0], cotangent, "vjp: the result and the cotangent")
        matched = []
        for value, leaf in zip(recorded.values(), given, strict=True):
            matched.append(asarray(leaf, dtype=value.dtype, device=value.device))
            if matched[-1].shape != value.shape:
                shapes = f"{value.shape}, but its cotangent is {matched[-1].shape}"
                raise ShapeError(f"vjp: a result is {shapes}")
        return unflatten(structure, recorded.apply(matched))

    outputs = unflatten(structures[0], recorded.values())
    return (outputs, pull_back, result.aux) if has_aux else (outputs, pull_back)
