"""The Keras back end's tensors, control flow, random numbers and recurrent layers."""

import winesap.keras

# isort: split
import copy
import operator

import keras
import ml_dtypes
import numpy as np
import pytest
import winesap as ws
from keras import layers, ops
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(autouse=True)
def _on_each_device(device):
    keras.utils.set_random_seed(0)


def test_host_data_narrows_unless_that_loses_integers():
    given = [np.ones(2), np.arange(2), np.array([2**40]), [1, ops.ones(())], True]
    dtypes = [ops.convert_to_tensor(x).dtype for x in given]
    assert dtypes == ["float32", "int32", "int64", "float32", "bool"]
    with keras.device("cpu:0"):
        assert ops.convert_to_tensor([0.1], "float64").item() == 0.1
    with pytest.raises(TypeError, match="real floats"):
        ops.convert_to_tensor([1j])


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_a_cast_to_float8_rounds_as_the_format_does(name):
    x = np.float32(np.random.normal(size=2000) * 2.0 ** np.random.randint(-18, 18, 2000))
    assert_array_equal(ops.cast(x, name), x.astype(getattr(ml_dtypes, name)).astype(np.float32))


def test_augmented_assignment_in_a_layer_changes_no_other_name():
    def residual(x):
        before = x
        x *= np.array([2.0, 3.0])
        return x + before

    result = layers.Lambda(residual)(ops.ones((1, 2)))
    assert (result.tolist(), result.dtype) == ([[3, 4]], "float32")
    outside = alias = ws.ones(1)
    outside += 1
    assert alias.item() == 2


OPERATORS = "add sub mul truediv floordiv mod pow matmul and_ or_ xor lshift rshift"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_augmented_assignment_outside_a_layer_changes_no_other_name(name):
    x, y = ops.array([[6, 5], [4, 3]]), ops.array([[1, 2], [2, 1]])
    result = getattr(operator, f"i{name.rstrip('_')}")(x, y)
    assert result.tolist() == getattr(operator, name)(x, y).tolist()
    assert x.tolist() == [[6, 5], [4, 3]]


SOURCES = {
    "op": lambda: ops.full((2, 2), 4.0),
    "conversion": lambda: ops.convert_to_tensor(np.ones((2, 2))),
    "random": lambda: keras.random.uniform((2, 2), 1, 2),
    "layer": lambda: layers.Lambda(lambda x: ws.exp(x))(np.ones((2, 2))),
    "weight": lambda: keras.Variable(np.ones((2, 2))).value,
    "operators": lambda: -(ws.ones(2) * ops.ones((3, 2)))[1:].T.reshape(4).astype("float16"),
    "compiled": lambda: ws.compile(lambda x: x * 2)(ops.ones((2, 2))),
}


def halve(x):
    x /= 2
    return x


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_only_winesaps_own_arrays_are_divided_in_place(source):
    for function in (halve, ws.compile(halve)):
        for tensor, factor in [(source(), 1), (ws.asarray(source().numpy()), 0.5), (source(), 1)]:
            before = tensor.numpy()
            assert_array_equal(function(tensor), before / 2)
            assert_array_equal(tensor, before * factor)


def test_code_that_keras_runs_changes_no_other_name():
    picture = ws.full((1, 1, 1, 3), 255.0)
    assert keras.applications.mobilenet_v2.preprocess_input(picture).max() == 1
    assert picture.max() == 255
    assert ops.fori_loop(0, 1, lambda _, x: halve(x) + x, ws.ones(())) == 1.5
    assert ws.grad(lambda x: halve(x) + x)(ops.ones(())) == 1.5


def test_augmented_assignment_still_changes_a_winesap_variable():
    variable = alias = ws.Variable([1.0])
    variable += 1
    assert alias.item() == 2


def test_a_copied_variable_is_its_own():
    variable = keras.Variable([1.0], dtype="bfloat16")
    twin = copy.deepcopy(variable)
    variable.assign([2.0])
    assert (twin.numpy().tolist(), twin.numpy().dtype) == ([1], ml_dtypes.bfloat16)


def test_updates_inside_branches_and_loops_reach_a_stateless_scope():
    count = keras.Variable(0.0)

    @ws.compile
    def run(flag):
        with keras.StatelessScope([(count, 10.0)]) as scope:
            ops.cond(flag > 0, lambda: count.assign_add(1), lambda: count.value)
            ops.fori_loop(0, 3, lambda i, x: count.assign_add(100), 0.0)
            ops.while_loop(lambda: count < 1000, lambda: (count.assign(count * 2), ())[1], ())
        return scope.get_current_value(count)

    assert [float(run(1)), float(run(0)), float(count)] == [1244, 1240, 0]


@pytest.mark.parametrize(
    ("reduction", "combine"),
    [("add", np.add), ("max", np.maximum), ("min", np.minimum), ("mul", np.multiply)],
)
def test_scatters_combine_repeated_indices(reduction, combine):
    x, updates = np.random.normal(size=(3, 2, 4)), np.random.normal(size=(23, 4))
    indices = np.random.randint(-2, 2, (23, 2))
    result = ops.scatter_update(x, indices, updates, reduction)
    combine.at(x, tuple(indices.T), updates)
    assert_allclose(result, x, atol=1e-5)


def test_a_slice_may_start_where_the_device_says():
    x = np.arange(12.0).reshape(3, 4)

    def move(start):
        return ops.slice_update(x, [0, start], ops.slice(x, [start, 0], (2, 2)))

    expected = x.copy()
    expected[:2, 1:3] = x[1:, :2]
    assert_array_equal(ws.compile(move)(1), expected)
    assert_array_equal(move(1), expected)


def test_a_custom_gradient_takes_the_place_of_the_derivative():
    @ops.custom_gradient
    def rounded(x, scale):
        return ops.round(x) * scale, lambda upstream: (upstream * 7, None)

    assert float(ws.grad(lambda x: rounded(x, ops.ones(())) * 2)(1.2)) == 14


@pytest.mark.parametrize(
    ("name", "arguments", "mean", "variance"),
    [
        ("normal", (1, 2), 1, 4),
        ("truncated_normal", (0, 1), 0, 0.774),
        ("uniform", (2, 5), 3.5, 0.75),
        ("randint", (-2, 5), 1, 4),
        ("gamma", ([0.5, 4],), [0.5, 4], [0.5, 4]),
        ("beta", ([2, 1], 3), [0.4, 0.25], [0.04, 0.0375]),
        ("binomial", ([7, 1000], [0.5, 0.3]), [3.5, 300], [1.75, 210]),
    ],
)
def test_distributions_have_their_moments(name, arguments, mean, variance):
    sample = np.asarray(getattr(keras.random, name)((10000, 2), *arguments, seed=1), np.float64)
    assert np.all(abs(sample.mean(0) - mean) < 4 * np.sqrt(np.divide(variance, len(sample))))
    assert_allclose(sample.var(0), np.broadcast_to(variance, 2), rtol=0.1)


@pytest.mark.parametrize("kind", ["none", "outside", "fixed"])
def test_a_compiled_step_draws_anew_unless_the_seed_is_a_number(kind):
    seed = {"none": None, "outside": keras.random.SeedGenerator(1), "fixed": 1}[kind]
    model = keras.Sequential([layers.Lambda(lambda x: keras.random.normal(x.shape, seed=seed))])
    first, second = model.predict(np.zeros((2, 8)), 1, verbose=0)
    assert np.array_equal(first, second) == (kind == "fixed")


@pytest.mark.parametrize("kind", [layers.LSTM, layers.GRU])
@pytest.mark.parametrize("backwards", [False, True])
def test_the_fast_recurrence_is_that_of_keras_cell(kind, backwards):
    x = np.random.normal(size=(2, 5, 3))
    options = {"return_sequences": True, "go_backwards": backwards, "bias_initializer": "normal"}
    fast = kind(4, use_cudnn=True, **options)
    plain = kind(4, use_cudnn=False, unroll=True, **options)
    outputs, _ = fast(x), plain(x)
    plain.set_weights(fast.get_weights())
    assert_allclose(outputs, plain(x), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (layers.LSTM, {"activation": "relu", "recurrent_activation": "hard_sigmoid"}),
        (layers.LSTM, {"activation": "elu", "use_bias": False}),
        (layers.GRU, {"activation": None, "use_bias": False}),
        (layers.GRU, {"reset_after": False}),
    ],
)
def test_variants_of_recurrent_layers_learn_as_keras_cells_do(kind, options):
    x, y = np.random.normal(size=(2, 5, 3)), np.random.normal(size=(2, 4))
    fast, plain = (
        keras.Sequential([keras.Input((5, 3)), kind(4, use_cudnn=choice, **options)])
        for choice in ("auto", False)
    )
    plain.set_weights(fast.get_weights())
    for model in (fast, plain):
        model.compile(keras.optimizers.SGD(0.5), "mse")
        model.train_on_batch(x, y)
    for ours, theirs in zip(fast.get_weights(), plain.get_weights(), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (layers.SimpleRNN, {"return_sequences": True, "activation": "relu", "dropout": 0.5}),
        (layers.SimpleRNN, {"zero_output_for_mask": True}),
        (layers.LSTM, {"return_sequences": True, "go_backwards": True}),
        (layers.GRU, {"return_sequences": True, "zero_output_for_mask": True}),
        (layers.GRU, {}),
    ],
)
def test_masked_recurrent_layers_have_the_results_and_gradients_of_keras_cells(kind, options):
    rng = np.random.default_rng(0)
    x = ws.asarray(rng.normal(size=(2, 4, 3)), dtype=ws.float32)
    mask = np.array([[False, True, False, True], [True, True, True, False]])
    state = [rng.normal(size=(2, 5)).astype("float32") for _ in range(1 + (kind is layers.LSTM))]

    def results(unroll):
        keras.utils.set_random_seed(0)
        layer = kind(5, unroll=unroll, return_state=True, bias_initializer="normal", **options)
        layer.build(x.shape)

        def run(x):
            return layer(x, initial_state=state, mask=mask, training=True)

        return *run(x), ws.grad(lambda x: ws.sum(ws.sin(run(x)[0])))(x)

    for ours, theirs in zip(results(False), results(True), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


def test_a_masked_step_repeats_the_output_and_keeps_the_state():
    x, layer = np.random.normal(size=(1, 4, 3)), layers.LSTM(2, return_sequences=True)
    masked = layer(x, mask=np.array([[True, False, True, False]]))
    assert_allclose(masked, np.repeat(layer(x[:, ::2]), 2, axis=1), atol=1e-6)


def test_a_layer_may_look_at_values_under_run_eagerly():
    seen = []
    spy = keras.layers.Lambda(lambda x: seen.append(ops.convert_to_numpy(x)) or x, (1,))
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones"), spy])
    model.build((None, 1))
    model.compile(keras.optimizers.SGD(0.25), "mse", run_eagerly=True)
    model.train_on_batch(np.ones((1, 1)), np.zeros((1, 1)))
    assert (seen[-1].item(), model.get_weights()[0].item()) == (1, 0.5)


@pytest.mark.parametrize("start", [3, -1, -5, 9])
def test_a_slice_that_sticks_out_raises(start):
    x = np.arange(4.0)
    for cut in (lambda i: ops.slice(x, [i], [2]), lambda i: ops.slice_update(x, [i], x[:2])):
        for run in (cut, ws.compile(cut)):
            assert_array_equal(run(-2), cut(2))
            with pytest.raises(IndexError, match="out of range"):
                run(start).tolist()


def test_an_embedding_refuses_a_negative_token():
    layer = layers.Embedding(3, 2)
    assert_array_equal(layer(np.array([2.0])), layer.embeddings.numpy()[2:])
    with pytest.raises(IndexError, match="-1"):
        layer(np.array([0, -1])).tolist()
    rows = layer.embeddings.numpy()
    layer.quantize("int8")
    assert_allclose(layer(np.array([2])), rows[2:], atol=1e-3)
    with pytest.raises(IndexError, match="-1"):
        layer(np.array([0, -1])).tolist()
