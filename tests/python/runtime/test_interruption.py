"""Ctrl-C within one long kernel, and threads that are still at work when Python ends."""

import signal
import threading
import time

import pytest
import winesap as ws

from processes import run_alone


def long_reduction(scale=1.0):
    line = ws.arange(2**20) * scale
    return ws.sin(line[:, None] + line).sum()


def long_product():
    line = ws.arange(2**24, dtype=ws.float32)
    wide = ws.broadcast_to(line, (2**10, 2**24))
    return (wide @ wide.T).sum()


def interrupt(work):
    """Left alone, the work would take minutes."""
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()


@pytest.mark.parametrize("work", [long_reduction, long_product])
def test_ctrl_c_stops_a_kernel(work):
    with ws.device("cpu"):
        interrupt(lambda: float(work()))
        assert float(ws.arange(1000).sum()) == 499500


def test_a_step_that_is_stopped_changes_no_variable():
    with ws.device("cpu"):
        count, total = ws.Variable(1.0), ws.Variable(5.0)

        @ws.compile
        def step():
            count.assign(count.value + 1)
            total.assign(long_reduction(count.value))

        interrupt(step)
        assert (float(count), float(total)) == (1, 5)


def multiply(x):
    float(ws.tanh(x @ x)[0, 0])


def differentiate(x):
    ws.grad(lambda y: sum(y * i for i in range(50)).sum())(x)


def trace(x):
    def linger(y):
        time.sleep(0.001)
        return ws.add(y, [1.0])

    ws.compile(linger)(x)


def reduce_at_length(_):
    with ws.device("cpu"):
        float(long_reduction())


def leave_threads_at_work(*names):
    x = ws.ones((64, 64))
    started = threading.Barrier(len(names) + 1)

    def repeat(work):
        started.wait()
        while True:
            work(x)

    multiply(x)
    for name in names:
        threading.Thread(target=repeat, args=(globals()[name],), daemon=True).start()
    started.wait()
    time.sleep(0.3)


@pytest.mark.parametrize("names", ["multiply multiply", "differentiate trace", "reduce_at_length"])
def test_daemon_threads_do_not_spoil_the_exit(names, device):
    assert run_alone(leave_threads_at_work, device, *names.split()) == ""
