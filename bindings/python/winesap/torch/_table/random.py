"""Random numbers. They come from the generator that the caller has put in place."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType
from winesap._dtypes import FLOATING, INTEGRAL, finfo, iinfo
from winesap.torch._table.common import default_float
from winesap.torch._table.registry import Unsupported, implement, implement_all

_generator: ContextVar[_core.Generator] = ContextVar("generator")


@contextlib.contextmanager
def drawing_from(generator: _core.Generator) -> Iterator[None]:
    token = _generator.set(generator)
    try:
        yield
    finally:
        _generator.reset(token)


def _unit(shape: Sequence[int], dtype: DType = DType.float32) -> Array:
    return _core.uniform_for(shape, dtype, _generator.get())


def _gauss(shape: Sequence[int]) -> Array:
    return _core.normal(shape, 0, 1, _generator.get())


def _integers(low: int, high: int, shape: Sequence[int], dtype: object = None) -> Array:
    if high - low < 2**64:
        return _core.integers(shape, low, high - low, _generator.get())
    return _core.astype(_core.wide_bits(shape, _generator.get()), DType.int64) + low


def _refill(x: Array, low: int, high: int | None) -> Array:
    """With no upper end, it is the last whole number that the dtype holds exactly."""
    if high is None and x.dtype in FLOATING:
        high = int(2 / finfo(x.dtype).eps) + 1
    if high is None:
        high = iinfo(x.dtype).max + 1 if x.dtype in INTEGRAL else 2
    return _integers(low, high, x.shape)


def _normal(mean: Operand, deviation: Operand) -> Array:
    shapes = [x.shape if isinstance(x, Array) else () for x in (mean, deviation)]
    return _gauss(_core.broadcast_shapes(*shapes)) * deviation + mean


implement_all(
    {
        "rand": lambda shape, dtype: _unit(shape, dtype or default_float()),
        "rand_like": lambda x, dtype: _unit(x.shape, dtype or x.dtype),
        "randn": lambda shape, dtype: _gauss(shape),
        "randn_like": lambda x, dtype: _gauss(x.shape),
        "randint.low randint.low_generator": _integers,
        "randint.default randint.generator": lambda high, shape, dtype: _integers(0, high, shape),
        "randint_like.default": lambda x, high, dtype: _integers(0, high, x.shape),
        "randint_like.low_dtype": lambda x, low, high, dtype: _integers(low, high, x.shape),
        "random.default": lambda x: _refill(x, 0, None),
        "random.to": lambda x, high: _refill(x, 0, high),
        "random.from": _refill,
        "randperm": lambda count, dtype: _core.permutation(count, _generator.get()),
        "uniform": lambda x, low, high: _unit(x.shape, x.dtype) * (high - low) + low,
        "normal_functional": lambda x, mean, deviation: _gauss(x.shape) * deviation + mean,
        "normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor": _normal,
        "normal.float_float": lambda mean, spread, shape, dtype: _gauss(shape) * spread + mean,
        "bernoulli.default": lambda chance: _core.bernoulli_variates(chance, _generator.get()),
        "bernoulli.p": lambda x, chance: _core.bernoulli(x.shape, chance, _generator.get()),
        "bernoulli.Tensor": lambda x, chance: _core.bernoulli_variates(
            _core.broadcast_to(chance, x.shape), _generator.get()
        ),
        "exponential": lambda x, rate: _core.exponential(x.shape, rate, _generator.get()),
        "multinomial": lambda weights, count, replacement: _core.multinomial(
            weights, count, replacement, _generator.get()
        ),
    },
    draws=True,
)


def _floating(x: Array) -> Array:
    if x.dtype not in FLOATING:
        raise Unsupported(f"the parameters of a distribution are {x.dtype}")
    return x


@implement("_standard_gamma", draws=True)
def standard_gamma(alphas: Array) -> Array:
    return _core.gamma_variates(_floating(alphas), _generator.get())


@implement("_sample_dirichlet", draws=True)
def dirichlet(alphas: Array) -> Array:
    return _core.dirichlet_variates(_floating(alphas), _generator.get())


@implement("poisson", draws=True)
def poisson(rates: Array) -> Array:
    return _core.astype(_core.poisson_variates(_floating(rates), _generator.get()), rates.dtype)


@implement("binomial", draws=True)
def binomial(trials: Array, chances: Array) -> Array:
    counts = _core.binomial_variates(_floating(trials), _floating(chances), _generator.get())
    is_undefined = _core.isnan(trials) | (_core.isnan(chances) & (trials > 0))
    return _core.where(is_undefined, math.nan, _core.astype(counts, trials.dtype))


implement_all(
    {
        "_standard_gamma_grad": _core.gamma_variate_slope,
        "_dirichlet_grad": _core.dirichlet_variate_slope,
    }
)


@implement("native_dropout", draws=True)
def dropout(x: Array, chance: float, training: bool | None) -> tuple[Array, Array]:
    if training is False:
        return x, _core.full(x.shape, True, DType.bool)
    kept = _core.dropout_mask(x.shape, chance, _generator.get())
    return _core.apply_dropout(x, kept, chance), kept


implement_all({"native_dropout_backward": _core.scale_kept})
