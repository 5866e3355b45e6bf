"""Random distributions and initializers, against samples of NumPy's and PyTorch's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
import winesap as ws

COUNT = 40_000
# Two samples of one distribution are further apart than this less than once in a million times.
LARGEST_GAP = 2.7 * (2 / COUNT) ** 0.5


def assert_same_distribution(ours: ws.Array, theirs: Any) -> None:
    """Kolmogorov and Smirnov's test."""
    samples = [np.sort(np.asarray(x, "float64").ravel()) for x in (ours.numpy(), theirs)]
    assert len(samples[0]) == len(samples[1]) == COUNT
    assert np.isfinite(samples[0]).all()
    first, second = (np.searchsorted(x, np.concatenate(samples), "right") for x in samples)
    assert np.abs(first - second).max() / COUNT < LARGEST_GAP


def normals_between(numpy: Any, low: float, high: float) -> Any:
    """By rejection from a uniform box."""
    places = numpy.uniform(low, high, 20 * COUNT)
    density = np.exp(-(places**2) / 2)
    return places[numpy.uniform(0, density.max(), places.shape) < density][:COUNT]


WEIGHTS = np.array([0.1, 0, 0.6, 0.3], "float32")
Pair = tuple[Callable[[], ws.Array], Callable[[Any], Any]]
DISTRIBUTIONS: dict[str, Pair] = {
    "exponential": (lambda: ws.random.exponential(COUNT, 4), lambda n: n.exponential(0.25, COUNT)),
    "gumbel": (lambda: ws.random.gumbel(COUNT), lambda n: n.gumbel(size=COUNT)),
    "laplace": (lambda: ws.random.laplace(COUNT, 1, 2), lambda n: n.laplace(1, 2, COUNT)),
    "gamma": (lambda: ws.random.gamma(COUNT, 1.5, 2), lambda n: n.gamma(1.5, 2, COUNT)),
    "narrow gamma": (lambda: ws.random.gamma(COUNT, 1e4), lambda n: n.gamma(1e4, 1, COUNT)),
    "beta": (lambda: ws.random.beta(COUNT, 0.2, 3), lambda n: n.beta(0.2, 3, COUNT)),
    "poisson": (lambda: ws.random.poisson(COUNT, 2.5), lambda n: n.poisson(2.5, COUNT)),
    "binomial": (
        lambda: ws.random.binomial(COUNT, 5000, 0.7),
        lambda n: n.binomial(5000, 0.7, COUNT),
    ),
    "truncated": (
        lambda: ws.random.truncated_normal(COUNT, 1, 2, -1, 7),
        lambda n: normals_between(n, -1, 3) * 2 + 1,
    ),
    "far tail": (
        lambda: ws.random.truncated_normal(COUNT, 0, 1, 6, 7),
        lambda n: normals_between(n, 6, 7),
    ),
    "with replacement": (
        lambda: ws.random.multinomial(ws.asarray(WEIGHTS), COUNT, True),
        lambda n: n.choice(4, COUNT, p=WEIGHTS),
    ),
    "second without replacement": (
        lambda: ws.random.multinomial(ws.asarray(np.tile(WEIGHTS, (COUNT, 1))), 2)[:, 1],
        lambda _: torch.multinomial(torch.tensor(WEIGHTS).expand(COUNT, 4), 2)[:, 1],
    ),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distributions(name: str, device: ws.Device) -> None:
    torch.manual_seed(0)
    ours, theirs = DISTRIBUTIONS[name]
    assert_same_distribution(ours(), theirs(np.random.default_rng(0)))


def test_certain_counts() -> None:
    assert ws.random.poisson(3, 0).tolist() == ws.random.binomial(3, 9, 0).tolist() == [0, 0, 0]
    assert ws.random.binomial(2, 9, 1).tolist() == [9, 9]
    assert ws.random.categorical(ws.asarray([[-np.inf, 0], [0, -np.inf]])).tolist() == [1, 0]
    with pytest.raises(ValueError, match="next to no values"):
        ws.random.truncated_normal(3, 0, 1, 2, 1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("uniform_", (-1, 3)),
        ("trunc_normal_", (0, 0.5, -0.5, 2)),
        ("xavier_uniform_", (2,)),
        ("xavier_normal_", ()),
        ("kaiming_uniform_", (5**0.5,)),
        ("kaiming_normal_", (0, "fan_out", "tanh")),
        ("orthogonal_", (3,)),
    ],
)
def test_initializers(name: str, arguments: tuple[Any, ...], device: ws.Device) -> None:
    torch.manual_seed(0)
    shape = 400, 25, 4
    weight = ws.nn.Parameter(ws.zeros(shape))
    assert getattr(ws.nn.init, name)(weight, *arguments) is weight
    assert_same_distribution(weight, getattr(torch.nn.init, name)(torch.empty(shape), *arguments))


def test_exact_initializers() -> None:
    wide = ws.nn.init.orthogonal_(ws.zeros((3, 5))).numpy()
    tall = ws.nn.init.orthogonal_(ws.zeros((5, 3))).numpy()
    np.testing.assert_allclose([wide @ wide.T, tall.T @ tall], [np.eye(3)] * 2, atol=1e-6)
    np.testing.assert_array_equal(ws.nn.init.eye_(ws.ones((2, 3))).numpy(), np.eye(2, 3))
    with pytest.raises(ValueError, match="two axes or more"):
        ws.nn.init.xavier_uniform_(ws.zeros(3))
