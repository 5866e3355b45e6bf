"""The memory budget, and a footprint that levels off however long a program runs."""

from __future__ import annotations

import re

import numpy as np
import pytest
import winesap as ws
from winesap import nn

from processes import resident_bytes, run_alone

MEBIBYTE = 2**20


@pytest.fixture(autouse=True)
def _lift_the_limit():
    yield
    ws.set_memory_limit(None)


def held():
    return ws.memory_stats()["current_bytes"]


def deep_step(dropout=0.0):
    ws.random.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(dropout))
        for _ in range(8)
    ]
    model = nn.Sequential(*blocks)
    adam = ws.optim.Adam(model.parameters(), lr=0.01)
    return adam.compile_step(lambda x: ws.mean((model(x) - 0.5) ** 2))


@pytest.mark.parametrize("dropout", [0.0, 0.25])
def test_a_step_over_budget_recomputes_and_learns_the_same(device, dropout, capfd):
    x = ws.asarray(np.random.default_rng(0).normal(size=(512, 16)).astype(np.float32))

    def losses_and_peak(allowed_bytes):
        step = deep_step(dropout)
        before = held()
        ws.set_memory_limit(allowed_bytes and before + allowed_bytes)
        ws.reset_peak_memory()
        losses = [float(step(x)) for _ in range(4)]
        return losses, ws.memory_stats()["peak_bytes"] - before

    usual_losses, usual_peak = losses_and_peak(None)
    allowed = usual_peak * 3 // 4
    losses, peak = losses_and_peak(allowed)
    assert losses == usual_losses
    assert peak <= allowed
    assert "recomputes activations" in capfd.readouterr().err


@pytest.mark.usefixtures("device")
def test_a_refusal_allocates_nothing_and_names_the_largest_batch():
    layer = nn.Linear(4, 1000)
    step = ws.optim.SGD(layer.parameters()).compile_step(lambda x: ws.mean(ws.sin(layer(x))))
    batch = ws.asarray(np.ones((4096, 4), np.float32))
    float(step(batch[:2]))
    ws.set_memory_limit(held() + MEBIBYTE)
    ws.reset_peak_memory()
    with pytest.raises(
        MemoryError, match=r"needs .* the memory limit .* in activations"
    ) as refusal:
        step(batch)
    assert ws.memory_stats()["peak_bytes"] == held()

    largest = int(re.search(r"largest batch that fits is (\d+)", str(refusal.value))[1])
    with pytest.raises(MemoryError):
        step(batch[: largest + 1])
    assert np.isfinite(float(step(batch[:largest])))


@pytest.mark.usefixtures("device")
def test_arrays_over_budget_raise_and_can_be_read_later():
    ws.set_memory_limit(held() + 1000)
    assert ws.memory_budget() == held() + 1000
    with pytest.raises(MemoryError, match="4000 bytes"):
        ws.asarray(np.zeros(1000, np.float32))
    pending = ws.arange(1000) * 2
    with pytest.raises(MemoryError, match="in results"):
        np.asarray(pending)
    ws.set_memory_limit(None)
    assert np.asarray(pending)[-1] == 1998


@pytest.mark.usefixtures("device")
def test_the_system_refuses_what_it_does_not_have():
    with pytest.raises(MemoryError, match="the memory available"):
        ws.evaluate(ws.arange(ws.memory_budget(), dtype=ws.int64) + 1)


def test_sizes_are_read_as_people_write_them():
    for written, size in [("2GiB", 2**31), ("1.5 gb", 1.5e9), ("512M", 2**29), (4096, 4096)]:
        ws.set_memory_limit(written)
        assert ws.memory_budget("cpu") == size
    for written in ("lots", "2 GiBs", "1.2.3G", "1e9", -1, 0):
        with pytest.raises(ValueError, match="such as 2GiB"):
            ws.set_memory_limit(written)


def require_level(work, warm_up, later):
    """Neither the process nor the device's buffers grow, once the caches are warm."""
    for size in warm_up:
        work(size)
    before, most_held = resident_bytes(), held()
    for count, size in enumerate(later):
        work(size)
        assert held() <= most_held
        if count % 100 == 0:
            assert resident_bytes() - before < 32 * MEBIBYTE, size


def change_the_batch():
    weight = ws.asarray(np.full((48, 48), 1 / 64, np.float32))

    def work(size):
        x = ws.asarray(np.ones((size, 48), np.float32))
        output, pull_back = ws.vjp(lambda w: x @ w.T, weight)
        assert (np.asarray(output) == 0.75).all()
        assert (np.asarray(pull_back(ws.ones_like(output))[0]) == size).all()

    require_level(work, range(3000, 2500, -1), range(2500, 0, -1))


def change_the_length(mode):
    gradient = ws.grad(lambda w, x: ws.sum(w * x))
    step = ws.compile(gradient) if mode == "compiled" else gradient

    def work(length):
        assert float(step(ws.asarray(2.0), ws.asarray(np.ones(length, np.float32)))) == length

    require_level(work, range(1, 1001), range(1001, 6001))


def take_many_steps():
    layer = nn.Linear(8, 2)
    step = ws.optim.Adam(layer.parameters()).compile_step(lambda x: ws.mean(layer(x) ** 2))
    batch = np.ones((4, 8), np.float32)
    require_level(lambda _: step(batch), range(1000), range(100_000))


LONG_RUNS = [
    pytest.param(change_the_batch, (), id="batches"),
    pytest.param(change_the_length, ("eager",), id="lengths"),
    pytest.param(change_the_length, ("compiled",), id="compiled-lengths"),
    pytest.param(take_many_steps, (), id="steps"),
]


@pytest.mark.parametrize(("run", "arguments"), LONG_RUNS)
def test_the_footprint_levels_off_on_the_cpu(run, arguments):
    run_alone(run, "cpu", *arguments)


@pytest.mark.slow
@pytest.mark.parametrize(("run", "arguments"), LONG_RUNS)
def test_the_footprint_levels_off(device, run, arguments):
    run_alone(run, device, *arguments)
