"""Rotary position embedding."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array


def rotary_embedding(
    input: Array,
    positions: Array | None = None,
    *,
    base: float = 10000.0,
    interleaved: bool = False,
    dims: int | None = None,
) -> Array:
    """Turns pairs of the first `dims` features of [..., length, features] by their position.

    `positions` broadcasts to [..., length], and is by default 0, 1, 2 and so on. Feature i turns
    with feature i + dims / 2, as in Llama, or if `interleaved` with its neighbour, as in GPT-J.
    """
    return _core.rotary_embedding(input, base, interleaved, dims, positions)
