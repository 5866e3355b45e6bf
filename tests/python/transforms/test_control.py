"""Loops, recomputation and custom derivatives, against plain Python loops in PyTorch."""

from __future__ import annotations

import signal
import threading
from typing import Any

import numpy as np
import pytest
import torch
import winesap as ws

from cases import Trial
from twins import compare


def cell(xp: Any, weight: Any, carry: Any, row: Any) -> Any:
    state = xp.tanh(carry["state"] @ weight + row[0]) * row[1]
    return {"state": state, "total": carry["total"] + xp.sum(state)}, state * carry["total"]


def scanned(reverse: bool) -> Any:
    def run(weight: Any, first: Any, *sequences: Any) -> Any:
        start = {"state": first, "total": 1.0}
        last, stacked = ws.scan(
            lambda *both: cell(ws, weight, *both), start, sequences, reverse=reverse
        )
        return stacked + last["state"] * last["total"]

    return run


def looped(reverse: bool) -> Any:
    def run(weight: Any, first: Any, *sequences: Any) -> Any:
        carry, rows = {"state": first, "total": 1.0}, {}
        for turn in sorted(range(len(sequences[0])), reverse=reverse):
            carry, rows[turn] = cell(torch, weight, carry, [x[turn] for x in sequences])
        return torch.stack([rows[turn] for turn in sorted(rows)]) + carry["state"] * carry["total"]

    return run


def scan_inputs(trial: Trial) -> list[Any]:
    length, batch, width = trial.between(1, 6), trial.between(1, 4), trial.pick(1, 3, 16)
    shapes = (width, width), (batch, width), (length, batch, width), (length,)
    return [trial.array(shape) / 8 for shape in shapes]


def test_scan(trials: list[Trial]) -> None:
    for trial in trials:
        reverse = trial.flag()
        compare(trial, scanned(reverse), looped(reverse), *scan_inputs(trial))


def test_second_derivatives_through_checkpointed_scans(trials: list[Trial]) -> None:
    def ours(*inputs: Any) -> Any:
        return ws.grad(lambda *x: ws.sum(ws.checkpoint(scanned(False))(*x) ** 2))(*inputs)

    def theirs(*inputs: Any) -> Any:
        total = looped(False)(*inputs).square().sum()
        return torch.autograd.grad(total, inputs[0], create_graph=True)[0]

    for trial in trials[:5]:
        compare(trial, ours, theirs, *scan_inputs(trial))


def test_a_pullback_through_a_scan_is_compiled(trials: list[Trial]) -> None:
    inputs = scan_inputs(trials[0])

    @ws.compile
    def pulled(*arrays: Any) -> Any:
        output, pull_back = ws.vjp(scanned(True), *arrays)
        return pull_back(ws.ones_like(output))[0]

    expected = ws.grad(lambda *x: ws.sum(scanned(True)(*x)))(*map(ws.asarray, inputs))
    np.testing.assert_allclose(pulled(*inputs).numpy(), expected.numpy(), 1e-4, 1e-5)


def test_while_loop(device: ws.Device) -> None:
    def halve_or_triple(state: Any) -> Any:
        number, count = state
        return ws.where(number % 2 == 0, number // 2, 3 * number + 1), count + 1

    steps = ws.compile(lambda n: ws.while_loop(lambda s: s[0] > 1, halve_or_triple, (n, 0))[1])
    assert [int(steps(n)) for n in (1, 6, 27)] == [0, 8, 111]

    def root(x: Any, most: int | None) -> Any:
        return ws.while_loop(lambda r: abs(r * r - x) > 1e-5, lambda r: (r + x / r) / 2, x, most)

    assert float(ws.grad(root)(9.0, 10)) == pytest.approx(1 / 6, rel=1e-4)
    with pytest.raises(ValueError, match="maximum_iterations"):
        ws.grad(root)(9.0, None)


def test_checkpoint_draws_and_writes_once(device: ws.Device) -> None:
    def trained(wrap: Any) -> dict[str, ws.Array]:
        ws.random.manual_seed(1)
        block = ws.nn.Sequential(
            ws.nn.Linear(4, 4), ws.nn.BatchNorm1d(4), ws.nn.Dropout(), ws.nn.Tanh()
        )
        step = ws.optim.SGD(block.parameters(), 0.1).compile_step(lambda x: ws.sum(wrap(block)(x)))
        for _ in range(2):
            step(ws.random.normal((8, 4)))
        return block.state_dict()

    plain = trained(lambda block: block)
    for name, value in trained(ws.checkpoint).items():
        np.testing.assert_allclose(value.numpy(), plain[name].numpy(), 1e-4, 1e-5)


def test_custom_vjp(device: ws.Device) -> None:
    def scale(factor: float, pair: Any, ignored: Any) -> Any:
        return {"product": pair[0] * pair[1] * ignored}

    def backward(factor: float, residuals: Any, cotangent: Any) -> Any:
        return (cotangent["product"] * factor, cotangent["product"] * residuals**2), None

    custom = ws.custom_vjp(scale, nondiff_argnums=0)
    custom.defvjp(lambda *args: (scale(*args), args[1][1]), backward)

    def product(a: Any, b: Any, c: Any) -> Any:
        return custom(10.0, (a, b), c)["product"]

    assert float(product(ws.asarray(2.0), 3.0, 4.0)) == 24
    gradients = ws.compile(ws.grad(product, (0, 1, 2)))(2.0, 3.0, 4.0)
    assert [float(x) for x in gradients] == [10, 9, 0]
    assert float(ws.grad(ws.grad(product, 1), 1)(2.0, 3.0, 4.0)) == 6
    custom.defvjp(lambda *args: (scale(*args), None), lambda *_: 1.0)
    with pytest.raises(TypeError, match="a tuple of 2"):
        ws.grad(product)(2.0, 3.0, 4.0)


def test_a_carry_keeps_its_form() -> None:
    start: Any = 0.0
    with pytest.raises(TypeError, match="carries that the body takes and returns differ"):
        ws.scan(lambda carry, _: ((carry, carry), None), start, length=2)
    with pytest.raises(ValueError, match=r"takes \(float32\[\]\) and returns \(float32\[3\]\)"):
        ws.scan(lambda carry, row: (carry + row, None), 0.0, ws.ones((2, 3)))


def test_ctrl_c_stops_an_endless_loop(device: ws.Device) -> None:
    count = ws.Variable(0)

    @ws.compile
    def spin(step: int) -> None:
        count.assign(ws.while_loop(lambda x: x < 5, lambda x: x + step, count.value))

    spin(1)
    count.assign(0)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        spin(0)
    spin(2)
    assert int(count) == 6


def test_a_weight_that_custom_vjp_captures_gets_its_gradient(device: ws.Device) -> None:
    def loss(x, w):
        scaled = ws.custom_vjp(lambda y: y * w * w)
        scaled.defvjp(lambda y: (y * w * w, None), lambda _, g: (g * w * w,))
        return ws.sin(scaled(x)) + scaled(w)

    def plain(x, w):
        return np.sin(x * w * w) + w**3

    x, w, step = 0.3, 1.2, 1e-5
    slopes = [
        (plain(x + step, w) - plain(x - step, w)) / (2 * step),
        (plain(x, w + step) - plain(x, w - step)) / (2 * step),
    ]
    for function in (ws.grad(loss, (0, 1)), ws.compile(ws.grad(loss, (0, 1)))):
        assert [float(slope) for slope in function(x, w)] == pytest.approx(slopes, 1e-5)


def test_a_custom_derivative_may_compute_in_numpy(device: ws.Device) -> None:
    sine = ws.custom_vjp(lambda x: ws.asarray(np.sin(x)))
    sine.defvjp(lambda x: (ws.asarray(np.sin(x)), x), lambda x, g: (np.asarray(g) * np.cos(x),))
    assert float(ws.grad(lambda x: sine(x) * x)(0.5)) == pytest.approx(
        np.sin(0.5) + 0.5 * np.cos(0.5), 1e-5
    )
    with pytest.raises(ValueError, match="stop_gradient"):
        ws.grad(ws.grad(sine))(0.5)


def test_a_pullback_through_a_loop_and_a_branch_has_a_gradient():
    def cube(x):
        square, _ = ws.scan(lambda carry, _: (carry * x, None), x, length=1)
        return ws.cond(x > 0, lambda: square * x, lambda: x)

    def slope(x):
        return ws.vjp(cube, x)[1](ws.ones(()))[0]

    assert float(slope(ws.asarray(2.0))) == 12
    assert float(ws.grad(slope)(ws.asarray(2.0))) == 12


@pytest.mark.parametrize("chosen", [False, True])
def test_only_a_chosen_branch_writes_arrays_and_makes_a_weight_used(chosen):
    layers = [ws.nn.Linear(128, 128) for _ in range(2)]
    before = [np.array(layer.weight) for layer in layers]
    optimizer = ws.optim.AdamW([p for layer in layers for p in layer.parameters()])

    def loss(x, is_deep):
        hidden = layers[0](x)

        def deepen():
            hidden[...] = layers[1](hidden)

        ws.cond(is_deep, deepen, lambda: None)
        return ws.mean(hidden**2)

    optimizer.compile_step(loss, max_grad_norm=1.0)(ws.ones((16, 128)), ws.asarray(chosen))
    assert not np.array_equal(layers[0].weight, before[0])
    assert np.array_equal(layers[1].weight, before[1]) != chosen
