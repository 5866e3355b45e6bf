"""What Keras's own suite leaves unchecked in the ops: gradients, compiling, and hard inputs."""

import winesap.keras

# isort: split
import collections
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import winesap as ws
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

from conftest import device_ids

pytestmark = pytest.mark.usefixtures("device")


def in_each_width(names, cases):
    """Each case starts with a dtype, and runs on the devices that have it."""
    rows = [
        (x, *case) for case in cases for x in device_ids() if x == "cpu" or case[0] != "float64"
    ]
    return pytest.mark.parametrize(("device", *names), rows, indirect=["device"])


def normal(*shape, dtype=np.float32):
    return ws.asarray(np.random.default_rng(shape).normal(size=shape).astype(dtype))


@in_each_width(("dtype", "tolerance"), [("float32", 4e-6), ("float64", 1e-13)])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("erfc", np.linspace(-4, 6, 201)),
        ("erfinv", [*np.linspace(-1, 1, 201), 1e-20, 1 - 2**-24, 1.5, math.nan]),
        ("i0", np.linspace(-40, 40, 201)),
    ],
)
def test_special_functions_keep_their_relative_accuracy(name, values, dtype, tolerance):
    x = np.asarray(values, dtype)
    expected = getattr(torch.special, name)(torch.tensor(x, dtype=torch.float64))
    assert_allclose(getattr(ops, name)(ws.asarray(x)), expected, tolerance)


@in_each_width(
    ("dtype", "length", "margins"),
    [
        *(("float64", length, (1e-10, 1e-12)) for length in (1, 2, 37, 360, 521, 2 * 37 * 41)),
        *(("float32", length, (1e-4, 1e-5)) for length in (1, 37, 360)),
    ],
)
def test_fourier_transforms_of_any_length(length, dtype, margins):
    real, imag = normal(2, 3, length, dtype=dtype)
    spectrum = np.fft.fft(real.numpy() + 1j * imag.numpy())
    assert_allclose(ops.fft((real, imag)), [spectrum.real, spectrum.imag], atol=margins[0])
    assert_allclose(ops.irfft(ops.rfft(real), length), real, atol=margins[1])


@in_each_width(("dtype",), [("float16",), ("float32",), ("float64",)])
def test_view_gives_the_bytes_of_floats_and_takes_them_back(dtype):
    limits = np.finfo(dtype)
    edges = [0, -0.0, 1, 2 - limits.eps, limits.max, limits.smallest_normal, -math.inf]
    x = np.array([*edges, *normal(50).tolist()], dtype)
    assert_array_equal(ops.view(ws.asarray(x), "uint8"), x.view(np.uint8))
    assert_array_equal(ops.view(x.view(np.uint8), dtype), x)


LINEAR_ALGEBRA = {
    "solve": lambda xp, a: xp.solve(a, a[..., :2] ** 2),
    "inv": lambda xp, a: xp.inv(a),
    "det": lambda xp, a: xp.det(a),
    "cholesky": lambda xp, a: xp.cholesky(a @ a.mT),
}


@pytest.mark.parametrize("name", LINEAR_ALGEBRA)
@in_each_width(("dtype", "margins"), [("float32", (1e-3, 1e-4)), ("float64", (1e-8, 1e-10))])
def test_elimination_compiles_and_has_gradients(name, dtype, margins):
    a, function = normal(2, 4, 4, dtype=dtype), LINEAR_ALGEBRA[name]
    found = ws.compile(ws.grad(lambda a: ws.sum(function(ops, a) ** 2)))(a)
    theirs = torch.tensor(a.numpy(), dtype=torch.float64, requires_grad=True)
    (function(torch.linalg, theirs) ** 2).sum().backward()
    assert_allclose(found, theirs.grad, *margins)


@pytest.mark.parametrize("index", [2**32 + 1, math.nan, math.inf])
def test_an_index_that_int32_cannot_hold_stays_out_of_range(index):
    wide = np.array([index])
    assert ops.one_hot(wide, 3).tolist() == [[0, 0, 0]]
    with pytest.raises(IndexError):
        ops.sparse_categorical_crossentropy(wide, np.ones((1, 3))).tolist()
    with pytest.raises(IndexError):
        ops.scatter(wide[None], np.ones(1), (3,)).tolist()


def test_a_decomposition_on_the_host_refuses_to_compile_or_to_give_a_gradient():
    def total(a):
        return ops.sum(ops.svd(a, compute_uv=False))

    with pytest.raises(ValueError, match="run_eagerly"):
        ws.compile(total)(normal(3, 3))
    with pytest.raises(ValueError, match="no gradient"):
        ws.grad(total)(normal(3, 3))


def test_batch_norm_by_its_own_moments_has_the_composed_gradient():
    def loss(x, scale, disguise):
        mean, variance = map(disguise, ops.moments(x, [0, 2]))
        return ops.sum(ops.batch_normalization(x, mean, variance, 1, scale=scale) ** 3)

    arguments = normal(5, 3, 4), normal(3)
    fused = ws.grad(loss, (0, 1))(*arguments, lambda moment: moment)
    composed = ws.grad(loss, (0, 1))(*arguments, lambda moment: moment * 1)
    for found, expected in zip(fused, composed, strict=True):
        assert_allclose(found, expected, 1e-4, 1e-5)


@pytest.mark.parametrize("changed", range(3))
def test_batch_norm_sees_a_change_in_place_after_the_moments(changed):
    x = normal(6, 3)
    arguments = [x, *ops.moments(x, [0])]
    arguments[changed][...] += 1
    x, mean, variance = map(np.asarray, arguments)
    expected = (x - mean) / np.sqrt(variance + 1e-3)
    assert_allclose(ops.batch_normalization(*arguments, axis=-1), expected, 1e-5, 1e-6)


@pytest.mark.parametrize(
    "name", ["absolute", "array", "copy", "real", "round", "squeeze", "transpose", "trunc", "ravel"]
)
def test_a_result_is_never_the_argument_itself(name):
    x = ws.asarray([1, 2], dtype=ws.int32)
    result = getattr(ops, name)(x)
    result[...] += 1
    assert x.tolist() == [1, 2]


def test_a_wide_beam_finds_the_exact_probability_of_each_sequence():
    logits = normal(1, 4, 3)
    probabilities = np.asarray(ops.softmax(logits))[0]
    totals = collections.Counter()
    for alignment in itertools.product(range(3), repeat=4):
        labels = [label for label, _ in itertools.groupby(alignment) if label != 0]
        totals[(*labels, *[-1] * (4 - len(labels)))] += probabilities[range(4), alignment].prod()
    paths, scores = ws.compile(lambda x: ops.ctc_decode(x, [4], "beam_search", 32, 6))(logits)
    expected_paths, expected_totals = zip(*totals.most_common(6), strict=True)
    assert_array_equal(paths[:, 0], expected_paths)
    assert_allclose(np.exp(scores[0]), expected_totals, 1e-5)


CORNERS = np.float32([[0, 0], [0, 5], [5, 0], [5, 5]])
WITHOUT_A_READ = {
    "unique": lambda x: ops.unique(ops.round(x), size=4),
    "bincount": lambda x: ops.bincount(ops.cast(ops.ravel(x) > 0, "int32"), minlength=2),
    "histogram": lambda x: ops.histogram(ops.ravel(x), 4)[0],
    "quantile": lambda x: ops.quantile(x, [0.2, 0.7], axis=(0, 2)),
    "segment_max": lambda x: ops.segment_max(x, ops.argmax(x[:, 0], -1), 3),
    "roll": lambda x: ops.roll(x, ops.argmax(x), 1),
    "perspective": lambda x: ops.image.perspective_transform(x, CORNERS, x[0, :4, :2] + CORNERS),
    "resize": lambda x: ops.image.resize(x, (4, 9), "lanczos3", antialias=True),
    "stft": lambda x: ops.stft(ops.ravel(x), 8, 4, 8)[0],
}


@pytest.mark.parametrize("name", WITHOUT_A_READ)
def test_ops_compile_where_the_shape_is_known(name):
    x, function = normal(6, 6, 3), WITHOUT_A_READ[name]
    assert_allclose(ws.compile(function)(x), function(x), 1e-4, 1e-4)


def test_a_label_out_of_range_is_reported():
    with pytest.raises(IndexError):
        ops.sparse_categorical_crossentropy(np.array([3]), normal(1, 3), from_logits=True).tolist()


def test_gamma_functions():
    shapes = np.float32([0.01, 0.3, 1, 2.5, 9, 40, 99, 101, 5000])[:, None]
    limits = shapes * np.float32([0, 0.01, 0.5, 0.9, 1, 1.1, 2, 30, np.inf])
    expected = torch.special.gammainc(torch.tensor(shapes).double(), torch.tensor(limits).double())
    assert_allclose(ops.gammainc(shapes, limits), expected, atol=1e-4)
    x = np.float32([-7.3, -2, -0.5, 0, 1e-5, 1, 3.3, 9.9, 10, 500, 1e30, np.inf])
    assert_allclose(ops.lgamma(x), torch.lgamma(torch.tensor(x).double()), 1e-6, 4e-6)
    slope = ws.grad(lambda limit: ops.gammainc(2.0, limit))(ws.asarray(5.0))
    assert_allclose(slope, 5 * math.exp(-5), 1e-4)


def test_matrix_powers_and_columns():
    matrices = normal(2, 3, 3)
    for n in (-2, 0, 1, 5):
        expected = np.linalg.matrix_power(matrices.numpy().astype(float), n)
        assert_allclose(ops.matrix_power(matrices, n), expected, 1e-4, 1e-4)
    parts = [normal(3), normal(3, 2)]
    assert_array_equal(ops.column_stack(parts), np.column_stack(parts))


def test_every_function_that_keras_calls_unasked_is_there():
    from keras.src import backend

    for page in Path(ops.__file__).parents[1].glob("src/ops/*.py"):
        source = page.read_text(encoding="utf-8")
        for module, name in set(re.findall(r"backend\.ops\.(\w+)\.([a-z]\w*)", source)):
            has_fallback = f'"{name}"' in source
            assert has_fallback or hasattr(getattr(backend.ops, module), name), (module, name)


def test_a_query_that_may_look_nowhere_takes_the_mean_of_the_values():
    queries, values = normal(1, 2, 4, 3), normal(1, 5, 2, 3)
    mask = np.array([[False] * 5, [True] + [False] * 4])
    result = np.asarray(ops.dot_product_attention(queries, values, values, mask=mask))
    expected = np.repeat([values.numpy()[0].mean(0), values.numpy()[0, 0]], 2, axis=1)
    assert_allclose(result[0], expected, 1e-5)


def test_remainders_of_large_quotients_are_numpys():
    a, b = np.float32([1000.1, -1e8, 1e10, 1, 3]), np.float32([0.1, 7, -7, 0.1, math.inf])
    for name in ("mod", "fmod", "floor_divide"):
        assert_array_equal(getattr(ops, name)(a, b), getattr(np, name)(a, b), name)


def test_a_weighted_average_may_have_totals_beyond_float16():
    x = np.full(4096, 32, np.float16)
    average = ops.average(x, weights=x)
    assert (float(average), average.dtype) == (32, ws.float16)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.segment_max(x, ops.cast(x[:, 0] > 0, "int32"), 2),
        lambda x: ops.median(x, axis=0),
        lambda x: ops.sparsemax(x, axis=0),
        lambda x: ops.norm(x, 3, axis=0),
        lambda x: ops.linspace(x[0], x[1], x.shape[0]),
    ],
    ids=["segment_max", "median", "sparsemax", "norm", "linspace"],
)
def test_one_trace_of_a_shared_function_serves_many_lengths(function):
    traces = []

    @ws.compile
    def run(x):
        traces.append(None)
        return function(x)

    for length in (17, 20, 23, 29, 32):
        x = ws.random.normal((length, 2))
        assert_allclose(run(x), function(x), atol=1e-6)
    assert len(traces) == 2
