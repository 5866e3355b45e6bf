"""Random keys of every kind that NumPy has, for reading and for assignment."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import pytest
import winesap as ws

from cases import EVERYTHING, Trial, assert_matches, to_winesap


def random_part(trial: Trial, lengths: tuple[int, ...]) -> tuple[Any, int]:
    """A part of a key for the first of `lengths`, and how many axes it uses."""
    length = lengths[0]
    kind = trial.pick(
        "slice", "slice", "new", "mask", *(("int", "array", "list") if length else ())
    )
    if kind == "slice":
        start, stop = (trial.pick(None, trial.between(-length - 1, length + 1)) for _ in range(2))
        return slice(start, stop, trial.pick(None, None, 2, -1, -3)), 1
    if kind == "new":
        return trial.pick(None, None, None, True), 0
    if kind == "mask":
        mask = trial.array(lengths[: trial.between(1, 2)], "bool")
        return mask, mask.ndim
    shape = () if kind == "int" else trial.pick((2,), (1,), (3, 1))
    indices = trial.array(shape, "int64", -length, length - 1)
    return indices if kind == "array" else indices.tolist(), 1


def random_key(trial: Trial, x: Any) -> tuple[Any, ...]:
    while True:
        key: list[Any] = []
        used = 0
        while used < x.ndim and trial.between(0, 5):
            if not any(part is Ellipsis for part in key) and not trial.between(0, 4):
                key.append(...)
                used += trial.between(0, x.ndim - used - 1)
            part, axes = random_part(trial, x.shape[used:])
            key.append(part)
            used += axes
        try:
            x[tuple(key)]
        except IndexError:
            continue
        return tuple(key)


def test_reading_and_assignment(trials: list[Trial]) -> None:
    for trial in trials:
        for _ in range(20 if trial.on_cpu else 8):
            expected = trial.array(trial.shape(1), trial.dtype(EVERYTHING))
            x, key = ws.asarray(expected), random_key(trial, expected)
            own_key = trial.pick(key, to_winesap(key))
            assert_matches(x[own_key], expected[key], (expected.shape, key))
            value = trial.array(trial.broadcastable(expected[key].shape), expected.dtype.name)
            x[own_key] = expected[key] = trial.pick(value, 1)
            assert_matches(x, expected, (expected.shape, key))


def test_assignment_changes_no_other_array() -> None:
    x = ws.zeros(3)
    others = [x[:], ws.reshape(x, 3), ws.asarray(x, copy=True), ws.squeeze(x, ()), ws.tile(x, ())]
    host = x.numpy()
    x[1] = 5
    assert [other.tolist() for other in others] + [host.tolist()] == [[0, 0, 0]] * 6


def test_gradients_flow_through_keys(device: ws.Device) -> None:
    def total(x: ws.Array) -> ws.Array:
        y = x * 2
        y[0] = x[2] * 10
        return ws.sum(y[[0, 1, 1]])

    assert ws.grad(total)(ws.ones(3)).tolist() == [0, 4, 10]


@pytest.mark.parametrize(
    "key",
    [2, (0, -4), (0, 0, 0), (..., ...), [0, 2], 0.5, "a", np.ones(3, bool), ([0, 1], [0, 1, 2])],
)
def test_bad_keys_are_refused_at_once(key: object) -> None:
    with pytest.raises(IndexError):
        ws.zeros((2, 3))[key]


def test_a_bad_index_on_the_device_is_reported_at_the_read(device: ws.Device) -> None:
    picked = ws.zeros((2, 3))[ws.asarray([0]), ws.asarray([3])]
    with pytest.raises(IndexError, match="out of range"):
        picked.tolist()
    assert float(ws.ones(()) + 1) == 2


def test_masks_inside_compile(device: ws.Device) -> None:
    def rectify(x: ws.Array) -> ws.Array:
        x[x < 0] = 0
        return x

    assert ws.compile(rectify)(ws.asarray([-1.0, 2.0])).tolist() == [0, 2]
    for function in (lambda x: x[x > 0], ws.unique_values, ws.nonzero):
        with pytest.raises(ValueError, match="depends on the data"):
            ws.compile(function)(ws.ones(2))


def test_a_write_into_an_unnamed_part_reaches_the_array(device: ws.Device) -> None:
    def write(x):
        x[0][1] = 5
        x[1:][0][::2] += 2
        x.T[2] = -x.T[2]
        x.reshape(-1)[0] = 9
        row = x[1]
        row[1] = 7
        return row

    expected = [[9, 5, -1], [3, 1, -3]]
    for function in (write, ws.compile(write)):
        for x in (ws.ones((2, 3)), ws.Variable(ws.ones((2, 3)))):
            assert (function(x).tolist(), x.tolist()) == ([3, 7, -3], expected)


def test_functions_write_into_an_unnamed_part(device: ws.Device) -> None:
    bias = ws.nn.Parameter(ws.full(5, -2.0))
    ws.nn.init.ones_(bias[2:4])
    ws.nn.init.constant_(tensor=bias[4:], val=3)
    ws.nn.functional.relu(bias[:1], inplace=True)
    ws.nn.functional.relu(bias[1:2])
    named = bias[1:2]
    ws.nn.init.ones_(named)
    assert (bias.tolist(), named.tolist()) == ([0, -2, 1, 1, 3], [1])
    ws.nn.utils.clip_grad_value_((gradient := ws.full(2, 5.0))[1:], 1)
    running = ws.zeros((2, 1))
    ws.nn.functional.batch_norm(ws.ones((2, 1)), running[0], running[1], None, None, True, 1.0)
    assert (gradient.tolist(), running.tolist()) == ([5, 1], [[1], [0]])
    assert ws.nn.init.ones_(ws.empty(3)[1:]).tolist() == [1, 1]


def test_a_write_into_an_unnamed_copy_raises() -> None:
    layer = ws.nn.Linear(2, 2)
    with pytest.raises(ValueError, match="would be lost"):
        layer.weight.value[0] = 1
    with pytest.raises(ValueError, match="would be lost"):
        layer.state_dict()["weight"][0][1] = 1
    with pytest.raises(ValueError, match="would be lost"):
        ws.nn.init.zeros_(layer.state_dict()["weight"])
    ws.nn.init.ones_(layer.weight.flatten())
    assert layer.weight.tolist() == [[1, 1], [1, 1]]


def test_a_write_into_the_row_of_a_loop_reaches_the_array(device: ws.Device) -> None:
    def write(x):
        for row in x:
            row[0] = 5
            row[1:][0] = row[0] + 1
        for number, column in enumerate(x.T[1:]):
            column += number
        for matrix in x.reshape(1, 2, 3):
            for row in matrix:
                row *= 2
        return x.sum()

    expected = np.ones((2, 3))
    write(expected)
    for function in (write, ws.compile(write)):
        for x in (ws.ones((2, 3)), ws.Variable(ws.ones((2, 3)))):
            assert (function(x).item(), x.tolist()) == (expected.sum(), expected.tolist())


def test_a_row_that_has_left_its_loop_is_a_value() -> None:
    x = ws.zeros((2, 2))
    first, second = x
    part = x[1:]
    for row in (first, second, next(iter(x)), *list(x)):
        row[0] = 1
    for row in part:
        row[1] = 2
        break
    row[0] = 3
    assert (x.tolist(), first.tolist(), part.tolist()) == ([[0, 0], [0, 0]], [1, 0], [[0, 2]])
    with pytest.raises(ValueError, match="would undo"):
        for row in x:
            x[0, 1] = 4
            row[0] = 5
    assert x.tolist() == [[0, 4], [0, 0]]


def test_every_way_to_store_tells_named_parts_from_unnamed_ones() -> None:
    x = ws.zeros((2, 2))
    operator.setitem(x[0], 1, 5)
    x[1].__setitem__(0, 6)
    row, arguments = x[0], (x[0], 0, 9)
    operator.setitem(row, 0, 7)
    row.__setitem__(1, 8)
    operator.setitem(*arguments)
    assert (x.tolist(), row.tolist(), arguments[0].tolist()) == ([[0, 5], [6, 0]], [7, 8], [9, 5])


def test_modules_in_place_write_into_an_unnamed_part(device: ws.Device) -> None:
    x, relu = ws.full(7, -1.0), ws.nn.ReLU(inplace=True)
    relu(x[:1])
    relu(input=x[1:2])
    ws.nn.Sequential(relu, ws.nn.Tanh())(x[2:3])
    ws.nn.ReLU()(x[3:4])
    named, unpacked, explicit = x[4:5], x[5:6], x[6:]
    relu(named)
    relu(input=named)
    relu(*[unpacked])
    (lambda: relu.__call__(explicit))()
    assert x.tolist() == [0, 0, 0, -1, -1, -1, -1]
    assert [part.item() for part in (named, unpacked, explicit)] == [0, 0, 0]
