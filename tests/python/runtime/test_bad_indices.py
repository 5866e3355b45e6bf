"""What a bad index or label spoils, what it leaves alone, and who hears of it."""

from __future__ import annotations

import numpy as np
import pytest
import winesap as ws
from winesap import nn

from processes import run_alone

pytestmark = pytest.mark.usefixtures("device")


def look_up(*indices):
    return ws.take(ws.asarray([10.0, 20.0, 30.0]), ws.asarray(indices))


@pytest.mark.parametrize(
    "read",
    [lambda x: x.tolist(), np.array, np.asarray, repr, lambda x: float(x[1]), np.from_dlpack],
)
def test_every_kind_of_read_raises_each_time(read):
    bad, good = look_up(7, 1), look_up(2)
    for _ in range(2):
        with pytest.raises(IndexError, match="index 7"):
            read(bad)
        assert good.tolist() == [30]


@pytest.mark.parametrize("length", [-1, 4])
def test_a_sequence_length_out_of_range_is_not_clamped(length):
    output, _ = nn.GRU(2, 2)(ws.ones((3, 2, 2)), lengths=ws.asarray([3, length]))
    with pytest.raises(IndexError, match=f"length {length} is out of range"):
        output.tolist()


def set_item(x):
    x[ws.asarray([5])] = 9


def add_to(x):
    x += look_up(0, 1, 3)


def fill_slice(x):
    x[:2] = look_up(0, 3)


def fill_unheld_slice(x):
    x[1:][ws.asarray([2])] = 9


def fill_in_compiled_function(x):
    ws.compile(set_item)(x)


@pytest.mark.parametrize("kind", [ws.asarray, ws.Variable])
@pytest.mark.parametrize(
    "write", [set_item, add_to, fill_slice, fill_unheld_slice, fill_in_compiled_function]
)
def test_a_target_keeps_its_value_and_the_write_raises_once(kind, write):
    x = kind(ws.asarray([1.0, 2.0, 3.0]))
    write(x)
    x *= 2
    with pytest.raises(IndexError, match="out of range"):
        x.tolist()
    assert x.tolist() == [2, 4, 6]


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("spoiled", ["label", "batch"])
def test_a_step_changes_nothing(compiled, spoiled):
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout(0.1), nn.Linear(2, 3))
    adam = ws.optim.AdamW(model.parameters())

    def loss(x, y):
        return nn.functional.cross_entropy(model(x), y)

    step = adam.compile_step(loss) if compiled else lambda x, y: adam.step(lambda: loss(x, y))

    def state():
        return [
            np.array(x).tolist()
            for x in (*model.state_dict().values(), *adam.state_dict().values())
        ]

    data = ws.asarray([[1.0, 2.0], [4.0, 3.0]])
    step(data, ws.asarray([0, 2]))
    before = state()
    rows, labels = ([0, 1], [0, 3]) if spoiled == "label" else ([0, 2], [0, 2])
    for _ in range(3):
        last = step(data[ws.asarray(rows)], ws.asarray(labels))
    with pytest.raises(IndexError):
        float(last)
    assert state() == before
    step(data, ws.asarray([0, 2]))
    assert state() != before


@pytest.mark.parametrize("by_name", [True, False])
def test_differentiating_a_bad_batch_changes_no_statistics(by_name):
    model = nn.BatchNorm1d(2)
    sgd = ws.optim.SGD(model.parameters())
    before = [x.tolist() for x in model.state_dict().values()]

    def loss():
        return nn.functional.cross_entropy(model(ws.eye(2)), ws.asarray([0, 2]))

    value, gradients = nn.value_and_grad(model, loss)() if by_name else sgd.differentiate(loss)
    sgd.step(gradients)
    with pytest.raises(IndexError):
        float(value)
    assert [x.tolist() for x in model.state_dict().values()] == before


@pytest.mark.parametrize("compiled", [True, False])
def test_later_random_numbers_owe_nothing_to_a_bad_step(compiled):
    ws.random.manual_seed(0)
    expected = ws.random.uniform((2,)).tolist()
    weight = nn.Parameter(ws.ones(3))
    sgd = ws.optim.SGD([weight])

    def loss(index):
        return nn.functional.dropout(weight)[index]

    step = sgd.compile_step(loss) if compiled else lambda index: sgd.step(lambda: loss(index))
    ws.random.manual_seed(0)
    step(ws.asarray(5))
    assert ws.random.uniform((2,)).tolist() == expected
    with pytest.raises(IndexError):
        weight.tolist()


def test_a_bad_metric_costs_a_plateau_one_error():
    plateau = ws.optim.lr_scheduler.ReduceLROnPlateau(ws.optim.SGD([nn.Parameter(ws.ones(1))]))
    before = [x.tolist() for x in plateau.state_dict().values()]
    plateau.step(look_up(3))
    with pytest.raises(IndexError):
        plateau.get_last_lr()
    assert [x.tolist() for x in plateau.state_dict().values()] == before


KEPT = []


def leave_unread(how):
    x = ws.zeros(3)
    x[ws.asarray([5])] = 9
    KEPT.append(x)
    if how == "run":
        ws.evaluate(KEPT.pop())
    if how == "read":
        with pytest.raises(IndexError):
            x.tolist()


@pytest.mark.parametrize("how", ["pending", "run", "read"])
def test_an_error_that_nobody_read_is_reported_at_exit(device, how):
    written = run_alone(leave_unread, device, how)
    assert written.count("index 5 is out of range") == (0 if how == "read" else 1)


def test_unread_statistics_do_not_keep_their_passes_pending():
    model = nn.Sequential(nn.Conv2d(1, 64, 1), nn.BatchNorm2d(64), nn.ReLU(), nn.BatchNorm2d(64))
    x = ws.asarray(np.ones((4, 1, 64, 64), np.float32))
    pass_bytes = 64 * x.size * 4
    ws.reset_peak_memory()
    before = ws.memory_stats()["current_bytes"]
    for turn in range(60):
        model(x + turn)
    ws.evaluate(model.state_dict())
    assert ws.memory_stats()["peak_bytes"] - before < 30 * pass_bytes
