"""The rest of the array API against NumPy, and its signatures against array-api-strict."""

from __future__ import annotations

import inspect
from typing import Any

import array_api_strict
import numpy as np
import pytest
import winesap as ws

from cases import EVERYTHING, INTEGERS, Trial, assert_matches, check

WIDE_FLOATS = ("float32", "float64")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_every_function_has_the_standards_signature() -> None:
    later = {"broadcast_shapes", "isin"}
    for name in set(array_api_strict.__all__) - later:
        standard = getattr(array_api_strict, name)
        if not inspect.isfunction(standard) or "strict" in name:
            continue
        assert getattr(ws, name).__doc__, name
        ours = list(inspect.signature(getattr(ws, name)).parameters.values())
        theirs = list(inspect.signature(standard).parameters.values())
        assert [one.name for one in ours] == [one.name for one in theirs], name
        for one, other in zip(ours, theirs, strict=True):
            assert one.kind == other.kind, name
            if isinstance(other.default, int | float | str | None):
                assert one.default == other.default, name


def test_inspection(device: ws.Device) -> None:
    info = ws.__array_namespace_info__()
    assert ws.zeros(1).__array_namespace__(api_version="2024.12") is ws
    assert info.default_device() == ws.zeros(1).device == device
    assert device in info.devices()
    assert info.default_dtypes()["real floating"] is ws.asarray(1.0).dtype is ws.float32
    assert info.default_dtypes()["integral"] is ws.asarray([1]).dtype is ws.arange(1).dtype
    assert list(info.dtypes(kind="unsigned integer")) == ["uint8", "uint16", "uint32", "uint64"]
    assert ws.isdtype(ws.int8, ("bool", "integral"))
    assert not ws.isdtype(ws.bool, "numeric")
    assert ws.iinfo(ws.zeros(1, dtype=ws.int8)).min == -128
    assert float(ws.asarray(1, dtype=ws.bfloat16) + ws.finfo(ws.bfloat16).eps) == 1 + 2**-7
    assert ws.finfo(ws.float32).smallest_normal == 2**-126


def test_creation(trials: list[Trial]) -> None:
    for trial in trials:
        shape, dtype = trial.shape(), trial.dtype(EVERYTHING)
        x, k = trial.array(trial.shape(2), dtype), trial.between(-3, 3)
        for name in ("zeros", "ones"):
            check(name, shape, dtype=dtype)
            check(f"{name}_like", x)
        assert ws.empty(shape).shape == shape
        assert ws.empty_like(ws.asarray(x)).dtype.name == dtype
        check("full", shape, 3, dtype=dtype)
        check("full_like", x, 2)
        check("eye", 3, trial.pick(None, 0, 5), k=k, dtype=dtype)
        check(trial.pick("tril", "triu"), x, k=k)
        check("arange", k, trial.between(-9, 9), trial.pick(1, 2, -3))
        check("arange", 0.5, k, 0.25, dtype="float32")
        check("linspace", k, 2, trial.between(0, 5), endpoint=trial.flag(), dtype="float32")
        vectors = [trial.array([length], dtype) for length in shape]
        check("meshgrid", *vectors, indexing=trial.pick("xy", "ij"))
        check("astype", trial.array(shape, dtype, 0), trial.dtype(EVERYTHING))


def test_views(trials: list[Trial]) -> None:
    for trial in trials:
        x = trial.array(trial.shape(1), trial.dtype(EVERYTHING))
        axis, order = trial.axis(x.ndim), tuple(trial.random.permutation(x.ndim).tolist())
        check("reshape", x, x.shape[::-1])
        check("expand_dims", x, axis=trial.axis(x.ndim + 1))
        check("squeeze", x[None, ..., None], axis=trial.pick(0, (0, -1)))
        check("permute_dims", x, order)
        check("moveaxis", x, order[:2], order[::-1][:2])
        check("flip", x, axis=trial.axes(x.ndim))
        check("matrix_transpose", x[None])
        check("broadcast_to", x, (2, *x.shape))
        check("broadcast_arrays", x, trial.array(trial.broadcastable(x.shape)))
        check("unstack", x[..., :2], axis=-1)
        check("split", x, [1, 3], axis)


def test_joining_and_repeating(trials: list[Trial]) -> None:
    for trial in trials:
        x = trial.array(trial.shape(1), trial.dtype(EVERYTHING))
        axis, other = trial.axis(x.ndim), trial.array(x.shape, x.dtype.name)
        check("concat", [x, other, x], axis=trial.pick(None, axis))
        check("stack", [x, other], axis=trial.axis(x.ndim + 1))
        check("roll", x, trial.between(-9, 9), axis=trial.pick(None, axis, (0, -1)))
        check("tile", x, tuple(trial.between(0, 2) for _ in range(trial.between(0, 4))))
        check("repeat", x, trial.between(0, 3), axis=trial.pick(None, axis))
        check("repeat", x, trial.array([x.shape[axis]], "int32", 0, 2), axis=axis)
        mode = trial.pick("constant", "reflect", "edge", "wrap") if x.size else "constant"
        check("pad", x, (1, 3), mode)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "max", "min", "mean", "var", "std", "all", "any", "count_nonzero"]
)
def test_reductions(name: str, trials: list[Trial]) -> None:
    for trial in trials:
        dtypes = (
            WIDE_FLOATS if name in ("mean", "var", "std") else (*WIDE_FLOATS, *INTEGERS, "bool")
        )
        shape = trial.shape(empty=name not in ("max", "min"))
        x = trial.array(shape, trial.dtype(dtypes), -1.5, 1.5)
        options: dict[str, Any] = {"axis": trial.axes(x.ndim), "keepdims": trial.flag()}
        if name in ("var", "std"):
            options["correction"] = trial.pick(0, 1)
        check(
            lambda xp, x, **kwargs: xp.asarray(getattr(xp, name)(x, **kwargs)),
            x,
            slack=2,
            **options,
        )


def test_running_totals(trials: list[Trial]) -> None:
    for trial in trials:
        x = trial.array(trial.shape(1), trial.dtype((*WIDE_FLOATS, *INTEGERS)), -1.5, 1.5)
        axis = trial.axis(x.ndim)
        for name in ("cumulative_sum", "cumulative_prod"):
            check(name, x, axis=axis, include_initial=trial.flag(), slack=1)
        check("sum", x, axis=axis, dtype=x.dtype.name, slack=1)
        check("diff", x, axis=axis, n=trial.between(1, 2), prepend=x, slack=1)


def with_ties_and_nan(trial: Trial, shape: tuple[int, ...]) -> Any:
    x = trial.array(shape, "int8", 0, 9).astype(trial.dtype(EVERYTHING))
    return np.where(x == 9, np.nan, x) if x.dtype.kind == "f" else x


def test_sorting(trials: list[Trial]) -> None:
    for trial in trials:
        for shape in (trial.shape(1), (2, trial.between(65, 200))):
            x, axis = with_ties_and_nan(trial, shape), trial.pick(-1, -1, 0)
            check("argsort", x, axis=axis, stable=True)
            check("sort", x, axis=axis)
        backwards = x.shape[1] - 1 - np.argsort(x[:, ::-1], stable=True)[:, ::-1]
        assert_matches(ws.argsort(ws.asarray(x), descending=True), backwards)
        assert_matches(ws.topk(ws.asarray(x), 3).indices, backwards[:, :3])


def test_searching(trials: list[Trial]) -> None:
    for trial in trials:
        x = with_ties_and_nan(trial, trial.shape(1, empty=False))
        axis = trial.pick(None, trial.axis(x.ndim))
        check(trial.pick("argmax", "argmin"), x, axis=axis, keepdims=trial.flag())
        vector = x.ravel()[: trial.between(0, 20)]
        check("searchsorted", np.sort(vector), x, side=trial.pick("left", "right"))
        check("searchsorted", vector, x, sorter=np.argsort(vector))
        check("nonzero", trial.array(trial.shape(1), "int8", 0, 1))
        for name in ("unique_all", "unique_counts"):
            check(name, vector.reshape(-1, 1))
        # NumPy's own leaves the order among NaNs open.
        check("unique_inverse", np.nan_to_num(x))
        check(lambda xp, x: xp.sort(xp.unique_values(x)), vector)


def test_taking(trials: list[Trial]) -> None:
    for trial in trials:
        x = trial.array(trial.shape(1, empty=False), trial.dtype(EVERYTHING))
        axis = trial.axis(x.ndim)
        length = x.shape[axis]
        check(
            "take", x, trial.array([trial.between(0, 4)], "int64", -length, length - 1), axis=axis
        )
        check("take_along_axis", x, trial.array(x.shape, "int32", -length, length - 1), axis=axis)
    indices, updates = ws.asarray([1, 1, 0]), ws.asarray([1.0, 2.0, 4.0])
    assert ws.scatter_add(ws.ones(2), indices, updates).tolist() == [5, 4]
    assert ws.scatter(ws.ones(2), indices, updates).tolist() == [4, 2]


def test_products(trials: list[Trial]) -> None:
    for trial in trials:
        dtype, batch = trial.dtype((*WIDE_FLOATS, "int32", "uint8")), trial.shape()[:2]
        rows, inner, columns = (trial.between(0 if trial.on_cpu else 1, 6) for _ in range(3))
        left = trial.array(trial.pick((*batch, rows, inner), (inner,)), dtype)
        right = trial.array(
            trial.pick((*trial.broadcastable(batch), inner, columns), (inner,)), dtype
        )
        check("matmul", left, right, slack=9)
        check("vecdot", left, trial.array([inner], dtype), slack=9)
        first, second = (
            trial.array((rows, 2, inner), dtype),
            trial.array((2, inner, columns), dtype),
        )
        check("tensordot", first, second, axes=trial.pick(0, 2, ([-1, 1], [1, 0])), slack=9)


def test_einsum(trials: list[Trial]) -> None:
    for trial in trials:
        lengths = {letter: trial.between(1, 4) for letter in "abcD"}
        terms = [
            "".join(trial.pick(*lengths) for _ in range(trial.between(0, 3)))
            for _ in range(trial.between(1, 3))
        ]
        letters = trial.random.permutation(sorted(set("".join(terms))))
        output = "->..." + "".join(letters[: trial.between(0, 3)])
        hidden = [trial.pick((), (2,), (3, 1)) for _ in terms]
        operands = [
            trial.array([*map(lengths.__getitem__, term), *extra])
            for term, extra in zip(terms, hidden, strict=True)
        ]
        check(
            "einsum",
            ",".join(f"{term}..." for term in terms) + trial.pick("", output),
            *operands,
            slack=99,
        )


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: ws.ones((2, 3)) @ ws.ones((2, 3)), "inner sizes differ"),
        (lambda: ws.ones(2) + ws.ones(3), "do not broadcast"),
        (lambda: ws.sum(ws.ones(2), axis=1), "axis 1 is out of range"),
        (lambda: ws.max(ws.ones(0)), "no elements"),
        (lambda: ws.asarray([1j]), "real numbers"),
        (lambda: ws.full(1, 300, dtype=ws.uint8), "does not fit"),
        (lambda: ws.cumulative_sum(ws.ones((2, 2))), "needs an axis"),
        (lambda: ws.einsum("ij,jk", ws.ones((2, 3)), ws.ones((2, 3))), "needs a length of 3"),
        (lambda: ws.einsum("i->j", ws.ones(2)), "no operand"),
        (lambda: bool(ws.ones(2)), "not one number"),
        (lambda: ws.device("cuda"), "not a device name"),
    ],
)
def test_mistakes_are_named(action: Any, words: str) -> None:
    with pytest.raises(ws.errors.UsageError, match=words):
        action()
