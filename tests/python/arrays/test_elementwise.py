"""Elementwise functions and operators against NumPy, special values included."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any

import numpy as np
import pytest
import winesap as ws

from cases import EVERYTHING, FLOATS, INTEGERS, NUMBERS, Trial, assert_matches, check

BITS = (*INTEGERS, "bool")


def table(groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    return {name: dtypes for names, dtypes in groups.items() for name in names.split()}


UNARY = table(
    {
        "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10": FLOATS,
        "reciprocal signbit sin sinh sqrt tan tanh": FLOATS,
        "abs ceil conj floor imag isfinite isinf isnan negative positive real round": NUMBERS,
        "sign square trunc": NUMBERS,
        "bitwise_invert": BITS,
        "logical_not": EVERYTHING,
    }
)
BINARY = table(
    {
        "atan2 copysign divide hypot logaddexp nextafter": FLOATS,
        "add floor_divide fmod maximum minimum multiply pow remainder subtract": NUMBERS,
        "equal greater greater_equal less less_equal not_equal": EVERYTHING,
        "logical_and logical_or logical_xor": EVERYTHING,
        "bitwise_and bitwise_or bitwise_xor": BITS,
        "bitwise_left_shift bitwise_right_shift": INTEGERS,
    }
)
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, math.inf, -math.inf, math.nan]
EXTREME = [1e-30, -1e-10, 1e-4, 0.1, 0.9999, 1.0001, 7, 25, -89, 1e10, -3e38]
# A sum of two logarithms is exact only beside its terms.
SLACK = {"logaddexp": 1}


@pytest.mark.parametrize("name", UNARY)
def test_unary(name: str, trials: list[Trial]) -> None:
    for trial in trials:
        check(
            name,
            trial.array(trial.shape(), trial.dtype(UNARY[name])),
            slack=name in ("sin", "cos", "tan"),
        )


@pytest.mark.parametrize("name", BINARY)
def test_binary(name: str, trials: list[Trial]) -> None:
    for trial in trials:
        shape, dtype = trial.shape(), trial.dtype(BINARY[name])
        low = 0 if "shift" in name or name == "pow" else -4
        first = trial.array(trial.broadcastable(shape), dtype)
        second = trial.array(trial.broadcastable(shape), dtype, low)
        check(name, first, second, slack=SLACK.get(name, 0))
        number = trial.array((), dtype, low).item()
        check(name, *trial.pick((first, number), (number, second)), slack=SLACK.get(name, 0))


def assert_special(name: str, *arguments: Any) -> None:
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*arguments)
    if name == "nextafter":
        # Of two equal zeros, C and the standard give the second. NumPy does too, but for float16.
        expected = np.where(np.equal(*arguments), arguments[1], expected)
    actual = getattr(ws, name)(*map(ws.asarray, arguments))
    assert_matches(actual, expected, (name, arguments))
    # The standard leaves the sign open where the two zeros tie.
    if name not in ("maximum", "minimum", "sign"):
        zeros = expected == 0
        np.testing.assert_array_equal(
            np.signbit(actual.numpy()[zeros]), np.signbit(expected[zeros]), name
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_values(dtype: str) -> None:
    with ws.device("cpu"):
        for name in (name for name, dtypes in UNARY.items() if dtype in dtypes):
            periodic = name in ("sin", "cos", "tan")
            assert_special(name, np.array(SPECIAL + (EXTREME[:-2] if periodic else EXTREME), dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_and_extreme_pairs(dtype: str, device: ws.Device) -> None:
    if dtype == "float64" and device.kind != "cpu":
        pytest.skip("only the CPU has float64")
    with np.errstate(over="ignore"):
        pairs = np.array(list(itertools.product([*SPECIAL, *EXTREME, 3e38], repeat=2)), dtype)
    for name in (name for name, dtypes in BINARY.items() if dtype in dtypes):
        assert_special(name, *pairs.T)


@pytest.mark.parametrize("dtype", FLOATS)
def test_remainders_are_exact_for_every_size_of_operand(dtype: str, device: ws.Device) -> None:
    if dtype == "float64" and device.kind != "cpu":
        pytest.skip("only the CPU has float64")
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    # A GPU may zero the subnormal numbers of float32, which the smallest operands would leave.
    keeps_subnormals = device.kind == "cpu" or dtype == "float16"
    lowest = limits.minexp + (-limits.nmant if keeps_subnormals else limits.nmant + 1)
    powers = random.integers(lowest, limits.maxexp - 1, (2, 4000))
    # Half of the quotients are moderate, where a floor is easily off by one.
    powers[1, ::2] = np.maximum(powers[0, ::2] - random.integers(0, 30, 2000), lowest)
    digits = random.uniform(1, 2, powers.shape) * random.choice([-1, 1], powers.shape)
    a, b = np.ldexp(digits, powers).astype(dtype)

    def divide(xp: Any, x: Any, y: Any) -> tuple[Any, ...]:
        return x % y, xp.fmod(x, y), x // y, x % 7, x // 0.1

    with np.errstate(all="ignore"):
        expected = divide(np, a, b)
    for run in (lambda x, y: divide(ws, x, y), ws.compile(lambda x, y: divide(ws, x, y))):
        for found, right in zip(run(ws.asarray(a), ws.asarray(b)), expected, strict=True):
            np.testing.assert_array_equal(found.numpy(), right, strict=True)


def test_logarithms_of_whole_powers_are_exact(device: ws.Device) -> None:
    assert ws.log2(ws.asarray([2.0**n for n in range(-20, 20)])).tolist() == list(range(-20, 20))
    assert ws.log10(ws.asarray([10.0**n for n in range(10)])).tolist() == list(range(10))


def test_where_and_clip(trials: list[Trial]) -> None:
    for trial in trials:
        shape, dtype = trial.shape(), trial.dtype(NUMBERS)
        x, other = trial.array(shape, dtype), trial.array(trial.broadcastable(shape), dtype, high=1)
        check("where", trial.array(trial.broadcastable(shape), "bool"), x, trial.pick(other, 2))
        check(
            "clip",
            x,
            min=trial.pick(None, 1, other),
            max=trial.pick(None, 3, 2**40 if dtype in INTEGERS else 2),
        )
    check("clip", np.array([1, 2], np.float32), np.array([math.nan, 3], np.float32), None)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ],
)
def test_operators(name: str) -> None:
    first, second = np.array([5, 2, 1], np.int16), np.array([2, 2, 3], np.uint8)
    op = getattr(operator, name)
    for left, right in ((first, second), (first, 2), (2, second)):
        check(lambda _, a, b: op(a, b), left, right)
    assert_matches(op(first, ws.asarray(second)), op(first, second))
    if in_place := getattr(operator, "i" + name.rstrip("_"), None):
        x = ws.asarray(first)
        assert in_place(x, ws.asarray(second)) is x
        assert_matches(x, op(first, second))


def test_in_place_ops_keep_shape_and_kind() -> None:
    x = ws.arange(3)
    with pytest.raises(TypeError, match="cannot store float32"):
        x += 0.5
    with pytest.raises(ValueError, match="shape"):
        x += ws.ones((2, 3), dtype=ws.int64)
    assert x.tolist() == [0, 1, 2]
    assert operator.eq(x, None) is False


def test_promotion() -> None:
    for first, second in itertools.product(EVERYTHING, repeat=2):
        expected = np.result_type(first, second)
        kinds = {np.dtype(name).kind for name in (first, second)}
        if kinds == {"i", "u"} and expected.kind == "f":
            with pytest.raises(TypeError, match="uint64"):
                ws.result_type(first, second)
        elif len(kinds) == 1 or kinds == {"i", "u"}:
            assert ws.result_type(first, second).name == expected.name
            assert ws.can_cast(first, second) == np.can_cast(first, second)
    assert ws.result_type(ws.int64, ws.float16) is ws.float16
    assert ws.result_type(ws.int8, 1) is ws.int8
    assert ws.result_type(ws.int8, 1.0) is (ws.ones(1, dtype=ws.int8) * 1.0).dtype is ws.float32
    assert not ws.can_cast(ws.int8, ws.float32)
