"""A compiled function gives what the plain one gives, whatever changes between the calls."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import winesap as ws
from winesap import nn
from winesap.errors import UsageError

F = nn.functional
GAIN = 1.0


def described(tree):
    def describe(leaf):
        if isinstance(leaf, ws.Array):
            return leaf.dtype, leaf.tolist()
        return type(leaf), leaf.tolist() if isinstance(leaf, np.ndarray) else leaf

    return ws.tree_map(describe, tree)


def counted(function, **options):
    """The function compiled, and a list that grows with each trace."""
    traces = []

    def traced(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return ws.compile(traced, **options), traces


@dataclass
class Settings:
    shift: float = 0
    unused: int = 0


class Affine(nn.Module):
    bonus = 0

    def __init__(self, weight):
        self.weight = nn.Parameter(ws.full(3, float(weight)))
        self.scale = 1
        self.mask = ws.ones(3)
        self.host = np.zeros(3, np.float32)
        self.settings = Settings()
        self.options = {"negate": False}

    def forward(self, x):
        y = x * self.weight * self.scale * self.mask + self.host + self.settings.shift + self.bonus
        return (-y if self.options["negate"] else y) + self.training + self.weight.requires_grad


class Net(nn.Module):
    def __init__(self):
        self.stem = nn.Sequential(Affine(1))
        self.blocks = [Affine(-1)]
        self.head = None
        self.calls = 0
        self.hidden = (ws.zeros(3), ws.zeros(3))

    def encode(self, x):
        self.calls += 1
        for block in [self.stem, *self.blocks]:
            x = block.forward(x) % 64
        self.hidden = (x, (self.hidden[0] + self.hidden[1]) % 64)
        return (x if self.head is None else self.head(x)) + self.hidden[1] + self.calls


def make_world():
    """Every value is a small whole number, so that no rounding can differ."""
    world = SimpleNamespace(net=Net(), offset=ws.zeros(3), factor=1, step=3, rate=2.0)
    world.state = {"total": ws.zeros(3), "flags": [True]}
    world.settings = Settings()

    def run(x, step, rate, state, settings):
        y = world.net.encode(x) * world.factor + world.offset + settings.shift
        x[0] = step % 5
        state["total"] = state["total"] + (y if state["flags"][-1] else -y)
        state["last"] = y
        return y * rate, ws.asarray(step * 2**31), step + 1

    world.run = run
    return world


def change_at_random(world, seed):
    choose = random.Random(seed)
    net, value = world.net, choose.randint(-2, 2)
    layer = choose.choice([module for module in net.modules() if isinstance(module, Affine)])
    if choose.random() < 0.3:
        return
    choose.choice(
        [
            lambda: net.train(value > 0),
            lambda: layer.train(not layer.training),
            lambda: setattr(layer, "scale", choose.choice([value, float(value)])),
            lambda: setattr(layer, "bonus", value),
            lambda: setattr(layer, "mask", ws.full(3, float(value))),
            lambda: setattr(layer, "weight", nn.Parameter(ws.full(3, float(value)))),
            lambda: setattr(layer, "forward", ws.abs),
            lambda: setattr(layer.settings, "shift", value),
            lambda: layer.mask.__setitem__(1, value),
            lambda: layer.host.fill(value),
            lambda: layer.weight.assign([value, 1, 2]),
            lambda: layer.requires_grad_(not layer.weight.requires_grad),
            lambda: layer.options.update(negate=not layer.options["negate"]),
            lambda: net.stem.append(Affine(value)),
            lambda: net.blocks.append(Affine(value)),
            lambda: net.blocks.reverse(),
            lambda: net.blocks.clear(),
            lambda: setattr(net, "head", choose.choice([None, Affine(value)])),
            lambda: setattr(world, "factor", value),
            lambda: setattr(world, "offset", world.offset + value),
            lambda: world.offset.__setitem__(2, value),
            lambda: setattr(world, "step", choose.randrange(2**30)),
            lambda: setattr(world, "rate", choose.choice([value, float(value)])),
            lambda: world.state["flags"].append(value > 0),
            lambda: setattr(world.settings, "shift", value),
        ]
    )()


def test_random_changes_to_modules_and_arguments(device):
    for trial in range(8 if device.kind == "cpu" else 1):
        plain, compiled = make_world(), make_world()
        compiled.run = ws.compile(compiled.run)
        for turn in range(20):
            found = []
            for world in (plain, compiled):
                change_at_random(world, f"{trial}.{turn}")
                x = ws.asarray([1.0, 2.0, float(turn)])
                result = world.run(x, world.step, world.rate, world.state, world.settings)
                found.append(described([result, x, world.state, world.net.hidden, world.net.calls]))
            assert found[0] == found[1], (trial, turn)


def test_each_mode_is_traced_once(device):
    model = nn.Sequential(nn.Dropout(0.5))
    run, traces = counted(lambda x: model.forward(x))
    for mode in (True, False, True, False):
        model.train(mode)
        assert bool(ws.any(run(ws.ones(200)) == 0)) is mode
    assert len(traces) == 2
    model.train()[0].p = 0.0
    assert bool(ws.all(run(ws.ones(200)) == 1))


def test_what_the_function_does_not_use_needs_no_trace():
    model, log = Affine(1), SimpleNamespace(scale=2, losses=[])
    model.history = []
    run, traces = counted(nn.value_and_grad(model, lambda x: model(x).sum() * log.scale))
    for turn in range(4):
        run(ws.ones(3))
        model.history.append(turn)
        model.epoch = model.settings.unused = turn
        model.scale = 1
        log.losses.append(turn)
    assert len(traces) == 1


def test_a_trainers_history_needs_no_trace_and_its_settings_do():
    class Trainer:
        def __init__(self):
            self.settings, self.losses = Settings(), []

        def loss(self, x):
            return x + sum(getattr(self.settings, name) for name in vars(self.settings))

    trainer = Trainer()
    run, traces = counted(trainer.loss)
    for shift in (1, 1, 1, 2):
        trainer.settings.shift = shift
        trainer.losses.append(float(run(ws.zeros(()))))
    assert (trainer.losses, len(traces)) == ([1, 1, 1, 2], 2)


def test_state_that_keeps_changing_becomes_an_input(device):
    net, mask, batch = Net(), ws.ones(3), ws.ones(3)
    run, traces = counted(lambda: net.encode(batch) * mask)
    twin = Net()
    for turn in range(6):
        mask[0], batch = turn, ws.full(3, float(turn))
        assert run().tolist() == (twin.encode(batch) * mask).tolist()
    assert len(traces) == 2


def test_a_captured_array_may_be_read_on_the_host():
    count = ws.asarray(1)
    run = ws.compile(lambda x: x[: int(count)])
    for expected in (1, 2, 3):
        assert run(ws.ones(5)).shape == (expected,)
        count += 1


def test_globals_class_attributes_and_large_host_arrays(monkeypatch):
    model, table = Affine(1), np.zeros(2**15, np.float32)
    run = ws.compile(lambda x: model(x) * GAIN + ws.asarray(table)[:3])
    assert run(ws.ones(3)).tolist() == [3] * 3
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    assert run(ws.ones(3)).tolist() == [6] * 3
    monkeypatch.setattr(Affine, "bonus", 1)
    assert run(ws.ones(3)).tolist() == [8] * 3
    table[1] = 1
    assert run(ws.ones(3)).tolist() == [8, 9, 8]


def test_the_functions_own_writes_are_made_on_every_call(device):
    model, total, latest = Affine(1), ws.zeros(3), None

    def run(x):
        nonlocal total, latest
        model.eval()
        total += x
        latest = model.last = model(x)

    compiled = ws.compile(run)
    for turn in range(1, 5):
        model.train()
        compiled(ws.full(3, float(turn)))
        assert not model.training
        assert total.tolist() == [turn * (turn + 1) / 2] * 3
        assert latest.tolist() == model.last.tolist() == [turn + 1] * 3


def test_captured_state_that_the_function_uses_and_changes():
    def make():
        step, is_first, queue, counts = 0, True, [1, 2, 3, 4], {"calls": 0}

        def run(x):
            nonlocal step, is_first
            step += 1
            counts["calls"] += 2
            y = x * step + counts["calls"] * 10 + queue.pop() * 100
            y, is_first = -y if is_first else y, False
            return y

        return run

    plain, compiled = make(), ws.compile(make())
    for _ in range(4):
        assert float(compiled(ws.ones(()))) == float(plain(ws.ones(())))


def test_a_count_that_nothing_uses_counts_the_traces():
    traces, step, log = 0, 0, []

    def run(x):
        nonlocal traces, step
        traces += 1
        step += 1
        log.append(x.shape)
        return x * step

    compiled = ws.compile(run)
    assert [float(compiled(ws.ones(shape)).sum()) for shape in (1, 1, 2, 1)] == [1, 2, 6, 4]
    assert (traces, step, log) == (2, 4, [(1,), (2,)])


def test_a_failed_trace_leaves_nothing_traced_behind():
    model = Affine(1)

    def fail(x):
        model.mask = x
        raise KeyError

    with pytest.raises(KeyError):
        ws.compile(fail)(ws.zeros(3))
    assert model.mask.tolist() == [1, 1, 1]


def test_arguments_are_changed_in_place():
    def run(x, host, copied, items, totals, cache):
        totals["x"] += x
        x += 1
        host[0] = 7
        private = ws.asarray(copied)
        private += 1
        items.append(items.pop(0) * 2)
        cache.keys = ws.concat([cache.keys, x])
        return Settings(x * 2)

    def outcome(function):
        host, copied = np.zeros(2, np.float32), np.zeros(2, np.float32)
        given = [ws.ones(1), host, copied, [ws.ones(1), ws.zeros(1)], defaultdict(float)]
        cache = SimpleNamespace(keys=ws.zeros(0))
        results = [function(*given, cache).shift for _ in range(4)]
        return described([results, given, cache.keys])

    assert outcome(ws.compile(run)) == outcome(run)


def test_an_array_under_two_names_is_written_once():
    def run(a, b):
        a += 1
        return b * 1

    compiled, x = ws.compile(run), ws.zeros(())
    assert [float(compiled(x, y)) for y in (x, ws.zeros(()), x, x)] == [1, 0, 3, 4]


def test_static_arguments_are_compared_by_content():
    run = ws.compile(lambda x, terms: x * terms[0], static_argnums=1)
    x, terms = ws.arange(2), [2]
    assert run(x, terms).tolist() == [0, 2]
    terms[0] = 3
    assert run(x, terms).tolist() == [0, 3]
    assert [run(x, (term,)).dtype for term in (1, 1.0)] == [ws.int64, ws.float32]
    with pytest.raises(TypeError, match="changes unseen"):
        ws.compile(lambda values: next(values))(iter([1, 2]))


NUMBER_USES = {
    "wide product": lambda n, r: ws.asarray(n * 4096 * 1024),
    "beyond 64 bits": lambda n, r: ws.asarray(n**9 % 1000),
    "doubles": lambda n, r: ws.asarray((r + 1e-12 - r) * 1e12),
    "weak float": lambda n, r: ws.ones(2, dtype=ws.float16) * r,
    "weak int": lambda n, r: ws.ones(2, dtype=ws.int16) + n,
    "int beside floats": lambda n, r: n - ws.ones(2, dtype=ws.bfloat16),
    "float beside ints": lambda n, r: ws.arange(2) * r,
    "comparison": lambda n, r: ws.arange(3) * 500 < n,
    "where": lambda n, r: (ws.where(ws.arange(2) > 0, n, 0), ws.where(ws.arange(2) > 0, r, n)),
    "clip": lambda n, r: (ws.clip(ws.arange(3) * 400, 1, n), ws.clip(ws.ones(2), -r, r)),
    "creation": lambda n, r: (ws.full(2, n), ws.full(2, r), ws.asarray([n, r]), ws.exp(r * 0)),
    "index": lambda n, r: ws.arange(12).reshape(3, 4)[n % 3, 1:],
    "kinds": lambda n, r: (isinstance(n, int), isinstance(r, float), n // 2, r / 3, round(r, 1)),
}


@pytest.mark.parametrize("use", NUMBER_USES)
def test_numbers_keep_their_width_and_need_no_new_trace(device, use):
    run, traces = counted(NUMBER_USES[use])
    for n, r in [(1000, 0.25), (701, 1.5), (2, 3.75)]:
        assert described(run(n, r)) == described(NUMBER_USES[use](n, r))
    assert len(traces) == 1


def test_python_may_look_at_a_number():
    def run(x, n, r):
        try:
            x = x + 6 // n
        except ZeroDivisionError:
            x = -x
        return (x[:n] if n > 1 else x) * math.sqrt(r), f"{r}", np.float32(2) * r

    compiled = ws.compile(run)
    for n, r in [(0, 4.0), (1, 4.0), (2, 4.0), (3, np.float64(9)), (2, 0.0), (2, -0.0), (0, 1)]:
        assert described(compiled(ws.ones(4), n, r)) == described(run(ws.ones(4), n, r))


def test_a_number_that_does_not_fit_raises_as_it_does_uncompiled():
    add, pick = ws.compile(ws.add), ws.compile(lambda x, n: x[n])
    small = ws.ones(2, dtype=ws.int8)
    assert (add(small, 100).tolist(), int(pick(small, 1))) == ([101, 101], 1)
    with pytest.raises(TypeError, match="300 does not fit"):
        add(small, 300)
    with pytest.raises(IndexError, match="index 2 is out of range"):
        pick(small, 2)


def test_only_the_chosen_branch_writes_into_an_array(device):
    def run(flag, x):
        def clear(y):
            y[0] = 0
            return y

        return ws.cond(flag, clear, lambda y: y * 2, x)

    for function in (run, ws.compile(run)):
        for flag, result, after in [(True, [0, 1], [0, 1]), (False, [2, 2], [1, 1])]:
            x = ws.ones(2)
            assert (function(ws.asarray(flag), x).tolist(), x.tolist()) == (result, after)


def test_a_loop_refuses_a_write_that_would_not_repeat():
    total = ws.zeros(())

    def turn(carry, row):
        total[...] = total + row
        return carry, None

    def own(carry, row):
        carry += row
        return carry, None

    with pytest.raises(UsageError, match="in the carry"):
        ws.scan(turn, 0.0, ws.ones(3))
    assert (float(total), float(ws.scan(own, total, ws.ones(3))[0])) == (0, 3)
