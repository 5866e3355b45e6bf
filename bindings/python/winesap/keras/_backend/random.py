"""Random tensors, each a pure function of a Keras seed, and the same on every device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from keras.src.backend.common.stateless_scope import get_stateless_scope
from keras.src.backend.common.symbolic_scope import in_symbolic_scope
from keras.src.random.seed_generator import SeedGenerator, draw_seed, make_default_seed

import winesap as ws
from winesap import Array, _core
from winesap._shapes import as_ints
from winesap.errors import ShapeError
from winesap.keras._backend.core import convert_to_tensor, random_seed_dtype, to_winesap_dtype
from winesap.keras._backend.core._updates import as_stateless_scope

# Preprocessing layers reach Keras's own seed functions through the back end.
__all__ = [
    "SeedGenerator",
    "beta",
    "binomial",
    "categorical",
    "draw_seed",
    "dropout",
    "gamma",
    "make_default_seed",
    "normal",
    "randint",
    "seed_dtype",
    "shuffle",
    "truncated_normal",
    "uniform",
]

Shape = Sequence[int]
seed_dtype = random_seed_dtype


def _next_seed(seed: Any) -> Any:
    if isinstance(seed, Array):
        return seed
    scope = get_stateless_scope()
    if scope is None or isinstance(seed, int):
        return draw_seed(seed)
    if in_symbolic_scope():
        return draw_seed(0 if seed is None else seed)
    if isinstance(seed, SeedGenerator) and (
        seed.state.storage is None or scope.get_current_value(seed.state) is not None
    ):
        return draw_seed(seed)
    # The scope would drop the update of a generator that is no part of the model's state, and a
    # compiled step would then draw the same numbers every time.
    with as_stateless_scope(None):
        return draw_seed(seed)


def draw_key(seed: Any) -> Array:
    words = convert_to_tensor(_next_seed(seed), "uint32").astype(ws.uint64)
    return (words[0] << 32) | words[1]


def _generator(seed: Any) -> _core.Generator:
    return _core.keyed_generator(draw_key(seed))


def _parameter(value: Any) -> Any:
    return value if isinstance(value, int | float) else convert_to_tensor(value, "float32")


def _scaled(sample: Array, scale: Any, offset: Any, dtype: Any) -> Array:
    return _core.astype(sample * _parameter(scale) + _parameter(offset), to_winesap_dtype(dtype))


def normal(
    shape: Shape, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Array:
    return _scaled(_core.normal(as_ints(shape), 0, 1, _generator(seed)), stddev, mean, dtype)


def truncated_normal(
    shape: Shape, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Array:
    sample = _core.truncated_normal(as_ints(shape), 0, 1, -2, 2, _generator(seed))
    return _scaled(sample, stddev, mean, dtype)


def uniform(
    shape: Shape, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Array:
    wanted = to_winesap_dtype(dtype)
    sample = _core.uniform_for(as_ints(shape), wanted, _generator(seed))
    return _scaled(sample, _parameter(maxval) - _parameter(minval), minval, wanted)


def randint(
    shape: Shape, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None
) -> Array:
    generator, lengths = _generator(seed), as_ints(shape)
    low, high = convert_to_tensor(minval, "int64"), convert_to_tensor(maxval, "int64")
    count = ws.maximum(high - low, 1).astype(ws.uint64)
    return _core.astype(_core.integers(lengths, low, count, generator), to_winesap_dtype(dtype))


def categorical(logits: Any, num_samples: int, dtype: Any = "int32", seed: Any = None) -> Array:
    drawn = ws.expand_dims(convert_to_tensor(logits), axis=-2)
    drawn = ws.broadcast_to(drawn, (*drawn.shape[:-2], num_samples, drawn.shape[-1]))
    return _core.astype(_core.categorical(drawn, _generator(seed)), to_winesap_dtype(dtype))


def dropout(
    inputs: Any, rate: Any, noise_shape: Sequence[int | None] | None = None, seed: Any = None
) -> Array:
    x, rate = convert_to_tensor(inputs), _parameter(rate)
    if not isinstance(rate, Array) and rate in (0, 1):
        return ws.zeros_like(x) if rate else x
    lengths = list(x.shape)
    if noise_shape is not None:
        if len(noise_shape) > x.ndim:
            raise ShapeError(f"dropout: the noise shape {noise_shape} does not fit {x.shape}")
        lengths = [x.shape[axis] if n is None else n for axis, n in enumerate(noise_shape)]
    kept = _core.dropout_mask(lengths, rate, _generator(seed))
    return _core.astype(_core.apply_dropout(x, kept, rate), x.dtype)


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Array:
    """Whole slices change places, so the rows of a table stay together."""
    x = convert_to_tensor(x)
    return _core.take(x, _core.permutation(x.shape[axis], _generator(seed)), axis)


def _spread(shape: Shape, parameter: Any) -> Array:
    return ws.broadcast_to(convert_to_tensor(parameter, "float32"), tuple(as_ints(shape)))


def gamma(shape: Shape, alpha: Any, dtype: Any = None, seed: Any = None) -> Array:
    drawn = _core.gamma_variates(_spread(shape, alpha), _generator(seed))
    return _core.astype(drawn, to_winesap_dtype(dtype))


def beta(shape: Shape, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Array:
    drawn = _core.beta_variates(_spread(shape, alpha), _spread(shape, beta), _generator(seed))
    return _core.astype(drawn, to_winesap_dtype(dtype))


def binomial(
    shape: Shape, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None
) -> Array:
    trials, chances = convert_to_tensor(counts, "int32"), _spread(shape, probabilities)
    trials = ws.broadcast_to(trials, chances.shape)
    drawn = _core.binomial_variates(trials, chances, _generator(seed))
    return _core.astype(drawn, to_winesap_dtype(dtype))
