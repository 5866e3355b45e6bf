"""`grad`, `vjp`, `compile` and `cond` on nested values, and what they hold on to."""

from __future__ import annotations

import gc
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pytest
import winesap as ws


class Pair(NamedTuple):
    left: Any
    right: Any


def as_lists(tree: Any) -> Any:
    return ws.tree_map(lambda x: x.tolist(), tree)


def test_gradients_are_nested_as_the_arguments(device: ws.Device) -> None:
    def loss(tree: Any, scale: ws.Array, *, offset: float) -> tuple[ws.Array, str]:
        return ws.sum(tree["a"] * tree["b"][0].left) * scale + offset, "aux"

    tree = {"a": ws.asarray([1.0, 2.0]), "b": [Pair(3.0, None), ws.ones(1)]}
    (value, aux), gradients = ws.value_and_grad(loss, (0, 1), has_aux=True)(tree, 2.0, offset=1)
    assert (float(value), aux) == (19, "aux")
    assert as_lists(gradients) == ({"a": [6, 6], "b": [Pair(6, None), [0]]}, 9)


@pytest.mark.parametrize(
    "name",
    [
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "atanh",
        "log2",
        "log10",
        "reciprocal",
    ],
)
def test_composed_functions_have_two_derivatives(name: str) -> None:
    function, formula, step = getattr(ws, name), getattr(np, name), 1e-4
    with ws.device("cpu"):
        for point in (0.3, 0.9) if "log" in name or name == "reciprocal" else (0.0, -0.6, 0.9):
            behind, here, ahead = formula(point + np.array([-step, 0, step]))
            x = ws.asarray(point, dtype=ws.float64)
            assert float(ws.grad(function)(x)) == pytest.approx(
                (ahead - behind) / 2 / step, 1e-5, 1e-7
            )
            curvature = (ahead - 2 * here + behind) / step**2
            assert float(ws.grad(ws.grad(function))(x)) == pytest.approx(curvature, 1e-5, 1e-6)


def test_vjp_runs_the_function_once(device: ws.Device) -> None:
    def noisy(x: ws.Array) -> dict[str, ws.Array]:
        return {"scaled": ws.exp(x) * ws.random.uniform(3), "count": ws.arange(2)}

    outputs, pull_back = ws.vjp(noisy, ws.zeros(3))
    scaled = outputs["scaled"].numpy()
    for factor in (1, 2):
        (gradient,) = pull_back({"count": [0, 0], "scaled": ws.full(3, factor)})
        np.testing.assert_allclose(gradient, factor * scaled, 1e-6)
    slope = ws.grad(lambda x: ws.vjp(ws.sin, x)[1](1.0)[0])
    assert float(ws.compile(slope)(0.5)) == pytest.approx(-math.sin(0.5), 1e-5)
    with pytest.raises(TypeError, match="nesting"):
        pull_back(ws.ones(3))


def test_compile_traces_once_for_each_signature(device: ws.Device) -> None:
    traces = []

    def function(tree: Any, repeats: int, *, negate: bool = False) -> Any:
        traces.append(repeats)
        total = ws.tile(tree["x"], repeats) * tree["scale"]
        return Pair(-total if negate else total, {"repeats": repeats, "nothing": None})

    compiled = ws.compile(function, static_argnums=1)
    for scale in (2, 3):
        result = compiled({"x": np.array([1], np.float32), "scale": scale}, 2)
        assert (result.left.tolist(), result.right) == (
            [scale] * 2,
            {"repeats": 2, "nothing": None},
        )
    assert compiled({"x": ws.ones(1), "scale": 1}, 2, negate=True).left.tolist() == [-1, -1]
    assert compiled({"x": ws.ones(2), "scale": 1}, 1).left.tolist() == [1, 1]
    assert traces == [2, 2, 1]


def test_compile_follows_variables_and_draws_anew(device: ws.Device) -> None:
    def advance(counter: ws.Variable) -> ws.Array:
        counter += 1
        return ws.random.uniform()

    first, second = ws.Variable(0), ws.Variable(10)
    before, exported = first.value, first.numpy()
    compiled = ws.compile(advance)
    assert len({float(compiled(counter)) for counter in (first, first, second)}) == 3
    assert (int(first), int(second), int(before), int(exported)) == (2, 11, 0, 0)


def test_cond_writes_only_in_the_chosen_branch(device: ws.Device) -> None:
    count = ws.Variable(0)

    def counted(x: ws.Array) -> dict[str, Any]:
        count.assign(count + 1)
        return {"a": x, "b": 1.0}

    choose = ws.compile(lambda x: ws.cond(x > 0, counted, lambda x: {"b": 2.0, "a": -x}, x))
    assert as_lists([choose(3.0), choose(-4.0)]) == [{"a": 3, "b": 1}, {"a": 4, "b": 2}]
    assert int(count) == 1


@pytest.mark.parametrize(
    "read", [float, np.sin, np.asarray, np.from_dlpack, ws.Array.item, ws.Array.tolist]
)
def test_a_value_cannot_leave_without_its_gradient(device: ws.Device, read: Any) -> None:
    with pytest.raises(ValueError, match="stop_gradient"):
        ws.grad(lambda x: x * read(x * 2))(1.0)
    slope = ws.grad(lambda x: x * read(ws.stop_gradient(x * 2)))(1.0)
    assert float(slope) == pytest.approx(float(read(ws.asarray(2.0))))


def test_reads_that_lose_no_gradient_are_allowed(device: ws.Device) -> None:
    def loss(x: ws.Array, other: ws.Array) -> ws.Array:
        assert "2." in repr(x) and f"{x:.1f}" == "2.0" and int(x) == 2
        return np.mean(x * x) * float(other * 1) if x > 0 and x else x

    assert float(ws.grad(loss)(2.0, ws.asarray(3.0))) == 12


def test_mistakes_are_named_and_leave_no_trace_open() -> None:
    with pytest.raises(ValueError, match="traced by compile"):
        ws.compile(lambda x: x if x > 0 else -x)(ws.ones(()))
    with pytest.raises(ZeroDivisionError):
        ws.compile(ws.grad(lambda x: 1 / 0))(1.0)
    with pytest.raises(TypeError, match="only floats"):
        ws.grad(ws.square)(1)
    with pytest.raises(ValueError, match="one element"):
        ws.grad(ws.square)(ws.ones(2))
    with pytest.raises(TypeError, match="has_aux"):
        ws.grad(lambda x: (x, x))(1.0)
    assert "traced, shape=(2,)" in ws.compile(repr)(ws.ones(2))
    assert float(ws.grad(ws.square)(3.0)) == 6


def test_a_model_that_holds_its_own_step_is_freed(device: ws.Device) -> None:
    def train() -> None:
        model: Any = ws.nn.Linear(100, 100)
        model.step = ws.optim.Adam(model.parameters()).compile_step(lambda x: model(x).sum())
        float(model.step(ws.ones((2, 100))))

    def held_after_training() -> int:
        train()
        gc.collect()
        return ws.memory_stats()["current_bytes"]

    assert held_after_training() == held_after_training()


def test_threads_can_trace_and_compute_at_once() -> None:
    def work(number: int) -> float:
        total = ws.Variable(0.0)
        for _ in range(20):
            ws.compile(lambda x: total.assign(total + x + sum(range(30000)) * 0))(float(number))
            total.assign(total + 1)
        return float(total)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(3))) == [20, 40, 60]


def test_random_numbers_repeat_on_every_device(device: ws.Device) -> None:
    def draw() -> list[Any]:
        generator = ws.random.Generator(7)
        return [
            ws.random.randint(50, -3, 3, generator=generator).tolist(),
            ws.random.permutation(20, generator=generator).tolist(),
            ws.random.bernoulli(9, generator=generator).tolist(),
        ]

    here = draw()
    with ws.device("cpu"):
        assert here == draw()
    assert (set(here[0]), sorted(here[1])) == (set(range(-3, 3)), list(range(20)))
    samples = ws.random.normal(4000, 1, 2).numpy()
    assert (samples.mean(), samples.std()) == pytest.approx((1, 2), abs=0.1)
