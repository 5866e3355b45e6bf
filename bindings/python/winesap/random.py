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

    def __getstate__(self) -> list[Array]:
        return [variable.value for variable in self._native.state()]

    def __setstate__(self, state: list[Array]) -> None:
        with state[0].device:
            self._native = _core.new_generator(0)
        for variable, value in zip(self._native.state(), state, strict=True):
            variable.assign(value)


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
    return _core.permutation(n, _stream(generator))


def truncated_normal(
    shape: Ints = (),
    mean: float = 0.0,
    std: float = 1.0,
    low: float = -2.0,
    high: float = 2.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Gaussian values from `low` to `high`, which are absolute and not in deviations."""
    return astype(
        _core.truncated_normal(as_ints(shape), mean, std, low, high, _stream(generator)), dtype
    )


def exponential(
    shape: Ints = (),
    rate: float = 1.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Waiting times with a mean of 1 / `rate`."""
    return astype(_core.exponential(as_ints(shape), rate, _stream(generator)), dtype)


def gumbel(
    shape: Ints = (), *, dtype: DTypeLike = DType.float32, generator: Generator | None = None
) -> Array:
    """Standard Gumbel values."""
    return astype(_core.gumbel(as_ints(shape), _stream(generator)), dtype)


def laplace(
    shape: Ints = (),
    loc: float = 0.0,
    scale: float = 1.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Exponential values on both sides of `loc`."""
    return astype(_core.laplace(as_ints(shape), loc, scale, _stream(generator)), dtype)


def gamma(
    shape: Ints,
    alpha: float,
    scale: float = 1.0,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Gamma values with a mean of `alpha` * `scale`."""
    return astype(_core.gamma(as_ints(shape), alpha, scale, _stream(generator)), dtype)


def beta(
    shape: Ints,
    a: float,
    b: float,
    *,
    dtype: DTypeLike = DType.float32,
    generator: Generator | None = None,
) -> Array:
    """Beta values with a mean of a / (a + b)."""
    return astype(_core.beta(as_ints(shape), a, b, _stream(generator)), dtype)


def poisson(
    shape: Ints, rate: float, *, dtype: DTypeLike = DType.int64, generator: Generator | None = None
) -> Array:
    """Counts with a mean of `rate`, which is at most 1e9."""
    return astype(_core.poisson(as_ints(shape), rate, _stream(generator)), dtype)


def binomial(
    shape: Ints,
    n: int,
    p: float,
    *,
    dtype: DTypeLike = DType.int64,
    generator: Generator | None = None,
) -> Array:
    """The successes among `n` trials of the probability `p`."""
    return astype(_core.binomial(as_ints(shape), n, p, _stream(generator)), dtype)


def categorical(logits: Array, *, generator: Generator | None = None) -> Array:
    """A class for each row of [..., classes], with the chances of its softmax."""
    return _core.categorical(logits, _stream(generator))


def multinomial(
    weights: Array,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Array:
    """Classes [..., num_samples], with chances in proportion to `weights` [..., classes]."""
    return _core.multinomial(weights, num_samples, replacement, _stream(generator))
