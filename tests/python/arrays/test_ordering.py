"""Sorting, top-k and running totals against NumPy, at lengths that take several launches."""

from __future__ import annotations

import numpy as np
import pytest
import torch
import winesap as ws

pytestmark = pytest.mark.usefixtures("device")


def with_ties(shape, dtype):
    random = np.random.default_rng(0)
    if dtype == "bool":
        return random.random(shape) < 0.5
    if np.dtype(dtype).kind == "f":
        numbers = np.append(random.normal(size=300), [0, -0.0, np.nan, -np.nan, np.inf, -np.inf])
    else:
        limits = np.iinfo(dtype)
        numbers = random.integers(limits.min, limits.max, 300, dtype, endpoint=True)
        numbers[:2] = limits.min, limits.max
    return random.choice(numbers.astype(dtype), shape)


def descending_order(a):
    return a.shape[-1] - 1 - np.argsort(a[..., ::-1], kind="stable")[..., ::-1]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "int32", "int64", "uint64"])
@pytest.mark.slow_on_gpu
def test_every_dtype_sorts_stably(dtype):
    a = with_ties((2, 5003), dtype)
    assert np.array_equal(ws.argsort(ws.asarray(a)), np.argsort(a, kind="stable"))
    assert np.array_equal(ws.topk(ws.asarray(a), 40).indices, descending_order(a)[:, :40])


@pytest.mark.parametrize("length", [1, 2, 9, 10, 33, 577, 2304, 2305, 4608, 20_011])
def test_sort_and_top_k_at_any_length(length):
    a = with_ties((3, length), "float32")
    x, down = ws.asarray(a), descending_order(a)
    assert np.asarray(ws.sort(x)).tobytes() == np.sort(a, kind="stable").tobytes()
    assert np.array_equal(ws.argsort(x.T, axis=0, descending=True).T, down)
    for k in {0, 1, min(length, 500), length // 2, length}:
        assert np.array_equal(ws.topk(x, k).indices, down[:, :k])


def test_top_k_of_rising_and_of_equal_numbers():
    rising = ws.arange(30_000, dtype=ws.float32)
    assert np.array_equal(ws.topk(rising, 7).indices, np.arange(29_999, 29_992, -1))
    assert np.array_equal(ws.topk(rising * 0, 7, largest=False).indices, np.arange(7))


@pytest.mark.parametrize("k", [5, 1500, 3001])
@pytest.mark.slow_on_gpu
def test_gradient_of_top_k(k):
    a, weights = with_ties((2, 3001), "float32"), np.arange(1, k + 1, dtype="f")
    found = ws.grad(lambda x: ws.sum(ws.topk(x, k).values * ws.asarray(weights)))(ws.asarray(a))
    expected = np.zeros_like(a)
    np.put_along_axis(expected, descending_order(a)[:, :k], weights, -1)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70_001,), 0),
        ((301, 10), 1),
        ((3, 2305), 1),
        ((6007, 35), 0),
        ((3, 700, 3), 1),
        ((0, 4), 1),
    ],
)
def test_running_totals_along_any_axis(shape, axis):
    a = with_ties(shape, "int64")
    assert np.array_equal(ws.cumulative_sum(ws.asarray(a), axis=axis), np.cumsum(a, axis))
    a = np.random.default_rng(0).random(shape, "f")
    x, exact = ws.asarray(a), a.astype("d")
    assert np.array_equal(ws.cumulative_max(x, axis=axis), np.maximum.accumulate(a, axis))
    np.testing.assert_allclose(ws.cumulative_sum(x, axis=axis), np.cumsum(exact, axis), rtol=1e-6)
    np.testing.assert_allclose(
        ws.cumulative_logsumexp(x + 1, axis=axis),
        np.logaddexp.accumulate(exact + 1, axis),
        rtol=1e-6,
    )


@pytest.mark.slow_on_gpu
def test_gradients_of_a_long_running_product_with_a_zero():
    a = 1 + np.random.default_rng(0).normal(0, 0.01, 5000).astype("f")
    a[4000] = 0
    peer = torch.tensor(a, dtype=torch.float64, requires_grad=True)
    (first,) = torch.autograd.grad(peer.cumprod(0).sum(), peer, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), peer)
    gradient = ws.grad(lambda x: ws.sum(ws.cumulative_prod(x)))
    np.testing.assert_allclose(gradient(ws.asarray(a)), first.detach(), rtol=1e-4)
    found = ws.grad(lambda x: ws.sum(gradient(x)))(ws.asarray(a))
    np.testing.assert_allclose(found, second, rtol=1e-4)


def test_draws_with_replacement_keep_tiny_weights_and_never_take_zeros():
    weights = np.zeros((2, 200_000), "f")
    weights[0, ::2], weights[0, 0] = 1e-9, 1  # Too small to change a float32 running sum.
    weights[1, [5, 70_000]] = 3e38
    generator = ws.random.Generator(0)
    drawn = np.asarray(
        ws.random.multinomial(ws.asarray(weights), 300_000, True, generator=generator)
    )
    assert np.all(drawn[0] % 2 == 0)
    assert 12 < np.count_nonzero(drawn[0]) < 55
    assert set(drawn[1]) == {5, 70_000}


def test_uncompiled_work_needs_no_kernel_for_a_new_length():
    counts = []
    for length in [700, 5000, 10, 33, 701, 2305, 12_001, 30_000]:
        x = ws.asarray(np.ones((3, length), "f"))
        for result in ws.sort(x), ws.topk(x, 5).values, ws.cumulative_sum(x, axis=1):
            ws.evaluate(result)
        counts.append(ws.compile_stats()["kernels"])
    assert counts[1] == counts[-1]


@pytest.mark.slow_on_gpu
def test_one_trace_serves_an_octave_of_lengths():
    @ws.compile
    def step(x):
        best = ws.topk(x, 5).indices
        return ws.argsort(x), best, ws.cumulative_sum(x, axis=1), ws.random.multinomial(x, 3, True)

    counts = []
    for length in [5000, 5001, 4097, 4608, 4609, 8192]:
        a = np.random.default_rng(length).integers(0, 99, (3, length)).astype("f")
        order, best, sums, drawn = step(ws.asarray(a))
        assert np.array_equal(order, np.argsort(a, kind="stable"))
        assert np.array_equal(best, descending_order(a)[:, :5])
        assert np.array_equal(sums, np.cumsum(a, 1))
        assert np.all(np.take_along_axis(a, np.asarray(drawn), 1) > 0)
        counts.append(ws.compile_stats())
    assert counts[1] == counts[-1]
