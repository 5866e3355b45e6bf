"""A compiled function follows the objects of Python and of other libraries that it uses."""

import array
import collections
import dataclasses
import os
import random
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
import torch
import winesap as ws


def make_draws():
    generator, legacy, own = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
    random.seed(0)
    np.random.seed(0)
    return {
        "random": lambda: random.random(),
        "numpy.random": lambda: np.random.beta(1, 1),
        "Generator": lambda: generator.random(),
        "RandomState": lambda: legacy.rand(),
        "Random": own.random,
    }


@pytest.mark.parametrize("name", make_draws())
def test_a_step_draws_from_the_host_on_every_call(device, name):
    draw = make_draws()[name]
    expected = sum(draw() for _ in range(3))
    draw, weight = make_draws()[name], ws.nn.Parameter(ws.zeros(1))
    step = ws.optim.SGD([weight], lr=1).compile_step(lambda i: -weight[i].sum() * draw())
    for _ in range(3):
        step(ws.asarray([0]))
    with pytest.raises(IndexError):
        float(step(ws.asarray([1])))
    assert weight.item() == pytest.approx(expected)


def test_a_generator_that_is_not_drawn_from_costs_no_trace():
    traces = []

    def double(x, generator, noisy):
        traces.append(None)
        return x * (generator.random() if noisy else 2)

    run, generator = ws.compile(double), np.random.default_rng(0)
    assert [run(ws.ones(1), generator, False).item() for _ in range(3)] == [2, 2, 2]
    assert len(traces) == 1
    drawn = [run(ws.ones(1), generator, True).item() for _ in range(2)]
    assert drawn == pytest.approx(np.random.default_rng(0).random(2))


def test_a_captured_iterator_is_refused():
    rates = iter([1, 2])
    with pytest.raises(TypeError, match="changes unseen"):
        ws.compile(lambda x: x * next(rates))(ws.ones(1))


def test_the_objects_of_libraries_are_followed():
    group = ws.optim.SGD([ws.nn.Parameter(ws.ones(1))]).param_groups[0]
    settings, captured, passed = collections.UserDict(gain=1), torch.ones(2), torch.ones(2)

    def scale(tensor):
        factor = scale.gain * settings["gain"] * group["gain"]
        return (ws.asarray(tensor) * ws.asarray(captured)).mean() * factor

    scale.gain = group["gain"] = 1
    run = ws.compile(scale)
    changes = [
        lambda: None,
        lambda: setattr(scale, "gain", 2),
        lambda: settings.update(gain=2),
        lambda: group.update(gain=2),
        lambda: captured.mul_(2),
        lambda: passed.mul_(2),
    ]
    for count, change in enumerate(changes):
        change()
        assert run(passed).item() == 2**count
    assert run(passed * 2).item() == 64


def test_an_object_counts_its_calls():
    class Meter:
        def __init__(self):
            self.calls = 0

        def measure(self, x):
            self.calls += 1
            return x.sum()

    meter = Meter()
    run = ws.compile(lambda x: meter.measure(x))
    for _ in range(4):
        run(ws.ones(1))
    assert meter.calls == 4


def test_results_may_lie_deep_in_objects():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Output:
        logits: object

    run = ws.compile(lambda x: SimpleNamespace(output=Output(x * 2)))
    results = [run(ws.full(1, value)) for value in (1.0, 2.0)]
    assert [result.output.logits.item() for result in results] == [2, 4]


def test_a_dict_keeps_its_class():
    class Settings(dict):
        __getattr__ = dict.__getitem__

    run = ws.compile(lambda settings: Settings(y=settings.x * settings.gain))
    assert [run(Settings(x=ws.ones(1), gain=gain)).y.item() for gain in (2, 3)] == [2, 3]


def test_a_module_may_make_its_members_at_the_first_call(device):
    calls = []

    class Lazy(ws.nn.Module):
        layer = None

        def forward(self, x):
            calls.append(None)
            self.layer = self.layer or ws.nn.Linear(x.shape[-1], 1)
            return self.layer(x)

    ws.random.seed(0)
    expected = Lazy()(ws.ones(3)).item()
    ws.random.seed(0)
    run = ws.compile(Lazy())
    assert [run(ws.ones(3)).item() for _ in range(2)] == pytest.approx([expected] * 2)
    calls.clear()
    assert (run(ws.ones(3)).item(), calls) == (pytest.approx(expected), [])


def test_numpys_own_work_on_a_large_array_is_followed():
    table, counts = np.ones(2**15), np.zeros(2**15)

    def use(x):
        counts[0] += 1
        return x * float(table.mean()) + ws.asarray(table[[1]] * 2, dtype=ws.float32)

    run = ws.compile(use)
    for value in (1, 1, 2, 3):
        table[:] = value
        assert run(ws.ones(1)).item() == 3 * value
    assert counts[0] == 4


def test_a_large_array_that_is_only_measured_costs_no_trace():
    samples, traces = np.ones((2**14, 2)), []

    def scale(x):
        traces.append(None)
        return x * len(samples) / samples.shape[1]

    run = ws.compile(scale)
    for value in (1, 2):
        samples[:] = value
        assert run(ws.ones(1)).item() == 2**13
    assert len(traces) == 1


@pytest.mark.parametrize(
    "read",
    [lambda: os.environ.get("GAIN", 1), lambda: os.getenv("GAIN", "1")],
    ids=["get", "getenv"],
)
def test_the_environment_is_followed(monkeypatch, read):
    monkeypatch.delenv("GAIN", raising=False)
    run = ws.compile(lambda x: x * int(read()))
    for gain in (1, 2, 3):
        assert run(ws.ones(1)).item() == gain
        monkeypatch.setenv("GAIN", str(gain + 1))


def test_proxies_views_and_typed_arrays_are_followed():
    settings, others, numbers = {"gain": 1}, {"gain": 1}, array.array("d", [1])
    proxy, values, calls = MappingProxyType(settings), others.values(), array.array("i", [0])

    def scale(x, given):
        calls[0] += 1
        return x * proxy["gain"] * sum(values) * numbers[0] * given[0]

    run, passed = ws.compile(scale), array.array("i", [1])
    for count, (owner, key) in enumerate(
        [(settings, "gain"), (others, "gain"), (numbers, 0), (passed, 0)]
    ):
        assert run(ws.ones(1), passed).item() == 2**count
        owner[key] = 2
    assert (run(ws.ones(1), passed).item(), calls[0]) == (16, 5)


@pytest.mark.parametrize("base", [object, ws.nn.Module])
def test_a_change_of_class_is_followed(base):
    class Double(base):
        def forward(self, x):
            return x * 2

    class Triple(base):
        def forward(self, x):
            return x * 3

    layer = Double()
    run = ws.compile(lambda x: layer.forward(x))
    assert run(ws.ones(1)).item() == 2
    layer.__class__ = Triple
    assert run(ws.ones(1)).item() == 3


def test_each_call_gets_its_own_mutable_result():
    @dataclasses.dataclass
    class Report:
        notes: list

    kept = {1}

    def make(x):
        made = {1}, bytearray(1), collections.deque([x * 2]), Report([]), torch.zeros(1)
        return *made, ws.nn.ReLU if x.ndim else None, kept

    run = ws.compile(make)
    for value in (1, 2, 3):
        members, data, queue, report, tensor, kind, same = run(ws.full(1, value))
        assert (members, data, report.notes, tensor.item()) == ({1}, b"\0", [], 0)
        assert (queue.pop().item(), kind, same is kept) == (2 * value, ws.nn.ReLU, True)
        members.add(2), data.append(1), report.notes.append(1), tensor.add_(1)
    new_layer = ws.compile(lambda: ws.nn.ReLU())
    assert new_layer() is not new_layer()
