"""Gradient clipping. Parameters hold no gradients here, so these take the gradients themselves, in
any nesting of lists, tuples and dicts.
"""

from __future__ import annotations

from winesap import _core
from winesap._array import Array, Variable
from winesap._trees import flatten
from winesap._views import writes_in_place

__all__ = ["clip_grad_norm_", "clip_grad_value_", "get_total_norm"]


def _gradients_in(tree: object) -> list[Array]:
    leaves = flatten(tree)[0]
    if not all(isinstance(leaf, Array) and not isinstance(leaf, Variable) for leaf in leaves):
        raise TypeError(
            "clipping takes gradients, and not parameters; get them from optimizer.differentiate, "
            "or give max_grad_norm to optimizer.compile_step"
        )
    return leaves


def _replace(arrays: list[Array], values: list[Array]) -> None:
    for array, value in zip(arrays, values, strict=True):
        array._assign(value)


def get_total_norm(tensors: object, norm_type: float = 2.0) -> Array:
    """The norm of all the elements together."""
    return _core.total_norm(flatten(tensors)[0], norm_type)


@writes_in_place
def clip_grad_norm_(gradients: object, max_norm: float, norm_type: float = 2.0) -> Array:
    """Scales the gradients in place to a total norm of at most `max_norm`. Gives the old norm."""
    arrays = _gradients_in(gradients)
    clipped, norm = _core.clip_grad_norm(arrays, max_norm, norm_type)
    _replace(arrays, clipped)
    return norm


@writes_in_place
def clip_grad_value_(gradients: object, clip_value: float) -> None:
    """Limits each element, in place, to the range from `-clip_value` to `clip_value`."""
    arrays = _gradients_in(gradients)
    _replace(arrays, _core.clip_grad_value(arrays, clip_value))
