"""Counter-based random numbers. One seed gives the same bits on every device, and a compiled
function draws fresh ones on each call.
"""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._creation import astype
from winesap._dtypes import DTypeLike
from winesap._shapes import Ints, as_ints

_SEEDS = 2**64


class Generator:
    """A stream of its own, on the default device."""

    def __init__(self, seed: int = 0) -> None:
        self._native = _core.new_generator(seed % _SEEDS)

    def manual_seed(self, seed: int) -> None:
        """Starts again from `seed`. Functions compiled with this generator follow."""
        self._native.manual_seed(seed % _SEEDS)


def _stream(generator: Generator | None) -> _core.Generator:
    return _core.default_generator() if generator is None else generator._native


def manual_seed(seed: int) -> None:
    """Restarts the default generators of all devices. Until then their seed is 0."""
    _core.manual_seed(seed % _SEEDS)


seed = manual_seed


def uniform(
    shape: Ints = (),
    low: float = 0.0,
    high: float = 1.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Values from `low` up to `high`, drawn in float32."""
    return astype(_core.uniform(as_ints(shape), low, high, _stream(generator)), dtype)


def normal(
    shape: Ints = (),
    mean: float = 0.0,
    std: float = 1.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Gaussian values, drawn in float32."""
    return astype(_core.normal(as_ints(shape), mean, std, _stream(generator)), dtype)


def bernoulli(shape: Ints = (), p: float = 0.5, *, generator: Generator | None = None) -> Array:
    """Bools that are true with the probability `p`."""
    return _core.bernoulli(as_ints(shape), p, _stream(generator))


def randint(
    shape: Ints,
    low: int,
    high: int,
    *,
    dtype: DTypeLike = DType.int64,
    generator: Generator | None = None,
) -> Array:
    """Integers from `low` up to, and not including, `high`. Both must fit in 32 bits."""
    return astype(_core.randint(as_ints(shape), low, high, _stream(generator)), dtype)


def permutation(n: int, *, generator: Generator | None = None) -> Array:
    """The numbers from 0 to `n` - 1 in a random order."""
    return _core.argsort(_stream(generator).bits([n]), 0, False)
