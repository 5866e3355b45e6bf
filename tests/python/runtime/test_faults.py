"""Killed GPU work, long work, threads and forks."""

from __future__ import annotations

import multiprocessing
import os
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import winesap as ws
from winesap import nn

from processes import run_alone


def faults_at(submission):
    return {
        "WINESAP_VULKAN_LOST_AT": str(submission),
        "WINESAP_METAL_FAULTS": f"killed={submission}",
    }


@pytest.fixture
def breakable(device):
    """A device whose faults can be staged, or the CPU, which must stay whole."""
    if device.id.startswith("metal") and "WINESAP_METAL_DOUBLE" not in os.environ:
        pytest.skip("only the double can stage a fault of Metal")
    return device


def lose_the_device_and_go_on():
    double = ws.compile(lambda y: 2 * y)

    def start():
        y = ws.asarray(np.float32([1, 2, 3])) + 1
        return y, double(y)

    def read_many():
        nonlocal y, z
        for _ in range(50):
            y, z = start()
            assert (z.tolist(), y.tolist()) == ([4, 6, 8], [2, 3, 4])

    y, z = start()
    assert not ws.reopen_failed_devices()
    if ws.device().kind == "cpu":
        read_many()
        return
    for _ in range(2):
        with pytest.raises(ws.errors.DeviceError):
            read_many()
        for read in (z.tolist, y.tolist, ws.synchronize, lambda: (ws.ones(2) + 1).tolist()):
            with pytest.raises(ws.errors.DeviceError):
                read()
        assert ws.reopen_failed_devices()
        for use in (z.tolist, lambda y=y: double(y), lambda y=y: float(ws.sum(y))):
            with pytest.raises(ws.errors.DeviceError, match="was lost"):
                use()
        assert start()[1].tolist() == [4, 6, 8]


def test_failed_work_raises_at_every_read_until_the_device_is_reopened(breakable):
    run_alone(lose_the_device_and_go_on, breakable, **faults_at(30))


@pytest.mark.slow
def test_a_long_chain_of_products_is_not_killed(device):
    # The whole chain is 34 TFLOP, which only a real GPU does in reasonable time.
    is_real = device.kind in ("integrated", "discrete") and "WINESAP_METAL_DOUBLE" not in os.environ
    identity = np.eye(2048 if is_real else 48, dtype=np.float32)
    product, shift = ws.asarray(identity), ws.asarray(np.roll(identity, 1, axis=1))
    for _ in range(2000):
        product = product @ shift
    assert np.array_equal(np.asarray(product), np.roll(identity, 2000, axis=1))


def test_threads_share_a_device(device):
    together = threading.Barrier(4)

    def sum_ranges(first):
        together.wait()
        with device:
            sizes = range(100 + first, 600 + first)
            return [int(ws.sum(ws.arange(n, dtype=ws.int32))) - n * (n - 1) // 2 for n in sizes]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sum_ranges, range(4))) == [[0] * 500] * 4


def send_sum(pipe, device):
    try:
        pipe.send(float(ws.sum(ws.asarray([4.0, 5.0, 6.0], device=device))))
    except ws.errors.Error as error:
        pipe.send(str(error))


def sum_in_child(method, device=None):
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context(method).Process(target=send_sum, args=(theirs, device))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    return ours.recv()


def start_children():
    def own_sum():
        return float(ws.sum(ws.asarray([1.0, 2.0, 3.0])))

    assert own_sum() == 6
    forked = sum_in_child("fork")
    assert forked == 15 if ws.device().kind == "cpu" else "spawn" in forked
    assert sum_in_child("fork", "cpu") == 15
    assert own_sum() == 6
    assert sum_in_child("spawn") == 15
    assert own_sum() == 6


def test_a_forked_child_works_or_is_told_to_spawn(device):
    run_alone(start_children, device)


def fork_beside_a_thread():
    inside, may_leave = threading.Event(), threading.Event()

    def linger(x):
        inside.set()
        may_leave.wait()
        return x

    tracing = threading.Thread(target=ws.compile(linger), args=(ws.ones(1),), daemon=True)
    tracing.start()
    inside.wait()
    assert "spawn" in sum_in_child("fork")
    may_leave.set()
    tracing.join()
    assert sum_in_child("fork") == 15


def test_a_fork_in_the_middle_of_another_threads_work_does_not_hang():
    run_alone(fork_beside_a_thread, "cpu")


@pytest.mark.usefixtures("device")
def test_gentle_work_gives_the_same_values():
    x = ws.asarray(np.float32([1, 2]))
    ws.set_gentle()
    try:
        for _ in range(300):
            x = x + 1
            ws.evaluate(x)
    finally:
        ws.set_gentle(False)
    assert x.tolist() == [301, 302]


@pytest.mark.slow
def test_a_tiny_network_learns_and_its_step_time_is_recorded(device, record_property):
    model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    sgd = ws.optim.SGD(model.parameters(), lr=0.1)
    step = sgd.compile_step(lambda x, y: nn.functional.cross_entropy(model(x), y))
    batch = ws.random.normal((16, 64)), ws.random.randint(16, 0, 10)
    seconds = []
    for _ in range(1100):
        start = time.perf_counter()
        loss = float(step(*batch))
        seconds.append(time.perf_counter() - start)
    assert loss < 0.01
    microseconds = 1e6 * statistics.median(seconds[100:])
    record_property("step_microseconds", microseconds)
    print(f"{device}: {microseconds:.1f} us a step, with its loss read")
