"""Wrong values that users of other GPU runtimes have met, each with the right one."""

from __future__ import annotations

import math

import numpy as np
import pytest
import winesap as ws
from winesap import nn
from winesap.nn import functional

pytestmark = pytest.mark.usefixtures("device")

floats = pytest.mark.parametrize("dtype", [ws.float32, ws.float16, ws.bfloat16], ids=str)
modes = pytest.mark.parametrize("mode", [lambda f: f, ws.compile], ids=["eager", "compiled"])


def reals(values, dtype=ws.float32):
    """Data on the device, which the compiler cannot fold as it might a constant."""
    return ws.asarray(np.asarray(values, np.float32)).astype(dtype)


def counting(*shape):
    return reals(np.arange(math.prod(shape)).reshape(shape))


def check(actual, expected, within=0.0):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual, np.float64), expected, rtol=0, atol=within)


def gradient_of_sum(function, *arguments):
    numbers = tuple(range(len(arguments)))
    return ws.grad(lambda *given: ws.sum(function(*given)), argnums=numbers)(*arguments)


@modes
def test_adam_updates_a_transposed_parameter(mode):
    weight = nn.Parameter(reals([[1, 2, 3], [4, 5, 6]]).T)
    adam = ws.optim.Adam([weight], lr=0.5)
    mode(lambda gradient: adam.step([gradient]))(reals([[1, -2], [3, -4], [-5, 6]]))
    check(weight.T, [[0.5, 1.5, 3.5], [4.5, 5.5, 5.5]], 1e-4)


def test_a_convolution_reads_sliced_weights():
    def convolve(weights):
        return functional.conv2d(counting(1, 2, 3, 3), weights[..., 1::2])

    weights = counting(1, 2, 2, 4)
    check(convolve(weights), [[[[588, 652], [780, 844]]]])
    (gradient,) = gradient_of_sum(convolve, weights)
    check(gradient.reshape(-1), [0, 8, 0, 12, 0, 20, 0, 24, 0, 44, 0, 48, 0, 56, 0, 60])


def test_a_view_with_gaps_is_copied_into_another():
    for host in (np.full((3, 4), -1, np.float32), ws.full((3, 4), -1.0, device="cpu")):
        part = counting(3, 4)[:, 1:3]
        host[:, 1:3] = part if isinstance(host, np.ndarray) else part.to_device("cpu")
        check(host, [[-1, 1, 2, -1], [-1, 5, 6, -1], [-1, 9, 10, -1]])


def test_batch_norm_differentiates_a_channels_last_view():
    x = ws.permute_dims(reals([1, 10, 1, 14, 3, 10, 3, 14]).reshape(2, 1, 2, 2), (0, 3, 1, 2))
    upstream = reals([1, 2, 4, 0, 3, 6, 0, 2]).reshape(2, 2, 1, 2)
    to_x, to_scale, to_shift = gradient_of_sum(
        lambda x, *affine: functional.batch_norm(x, None, None, *affine, training=True) * upstream,
        x,
        reals([1, 1]),
        reals([0, 0]),
    )
    check(to_x.reshape(-1), [-0.5, 0.5, 1, -0.5, -1.5, 1.5, -1, 0.5], 1e-4)
    check(to_scale, [6, -2], 1e-4)
    check(to_shift, [12, 6], 1e-4)


@modes
def test_a_reversed_view_is_written_into_a_reversed_slice(mode):
    def both(x):
        y, z = 3 * x[::-1] + 1, ws.zeros(5)
        z[::-1] = y
        return y, z

    y, z = mode(both)(reals([1, 2, 3, 4, 5]))
    check(y, [16, 13, 10, 7, 4])
    check(z, [4, 7, 10, 13, 16])


@floats
@pytest.mark.parametrize(
    ("function", "inputs", "values", "slopes"),
    [
        (lambda x: functional.gelu(x, "tanh"), [-60, -12, 12, 60], [0, 0, 12, 60], [0, 0, 1, 1]),
        (ws.tanh, [-200, -50, 50, 200], [-1, -1, 1, 1], [0, 0, 0, 0]),
    ],
    ids=["gelu", "tanh"],
)
def test_saturated_activations_stay_finite(dtype, function, inputs, values, slopes):
    check(function(reals(inputs, dtype)), values, 1e-5)
    check(gradient_of_sum(function, reals(inputs, dtype))[0], slopes, 1e-5)


def test_far_logits_stay_finite():
    logits = reals([[300, 0, -300]])
    check(functional.log_softmax(logits), [[0, -300, -600]], 1e-4)
    loss, gradient = ws.value_and_grad(functional.cross_entropy)(logits, ws.asarray([2]))
    check(loss, 600, 1e-4)
    check(gradient, [[1, 0, -1]], 1e-4)


def test_layer_norm_sees_a_small_variance():
    normalized = functional.layer_norm(reals([-3, -1, 1, 3]) / 8192, [4], eps=1e-12)
    check(normalized, [-1.341632, -0.447211, 0.447211, 1.341632], 1e-4)


def test_products_do_not_narrow_float32():
    expected = np.full((128, 128), 1 + 2**-20)
    check(reals(expected) @ reals(np.eye(128)), expected)
    check(reals(np.eye(128)) @ reals(expected), expected)


@modes
@pytest.mark.parametrize("dtype", [ws.float32, ws.float16], ids=str)
def test_relu_keeps_nan(mode, dtype):
    x = reals([np.nan, -np.inf, -3, 2, np.inf], dtype)
    check(mode(functional.relu)(x), [np.nan, 0, 0, 2, np.inf])


@modes
def test_tiny_bounds_do_not_share_a_kernel(mode):
    for bound in (2.0**-30, 2.0**-25, 0.0):
        check(mode(lambda x, bound=bound: ws.clip(x, min=bound))(reals([0, 1])), [bound, 1])


def test_a_convolution_has_more_channels_than_16_bits_count():
    factors = np.arange(1, 65538)
    result = functional.conv1d(reals([[[1, 2]]]), reals(factors.reshape(-1, 1, 1)))
    check(result, [np.outer(factors, [1, 2])])


@pytest.mark.slow
def test_rows_past_two_billion_elements_are_found_or_refused(device):
    rows = 2**21 + 1
    fills = ws.asarray((np.arange(rows) % 251 + 1).astype(np.uint8))
    table = fills[:, None] + ws.asarray(np.zeros(1024, np.uint8))
    try:
        ws.evaluate(table)
    except MemoryError:
        assert device.kind in ("software", "integrated") or ws.memory_budget() < 2**31
        return
    check(table[ws.asarray([0, rows - 2, rows - 1])], np.repeat([[1], [47], [48]], 1024, axis=1))


@pytest.mark.slow
@modes
def test_a_convolution_covers_a_huge_image(mode):
    image, weights = reals(np.ones((1, 2, 4096, 4096))), reals(np.ones((1, 2, 3, 3)))
    taps = np.array([2, *[3] * 4094, 2], np.float32)
    result = mode(lambda x, w: functional.conv2d(x, w, padding=1))(image, weights)
    assert np.array_equal(np.asarray(result), [[2 * np.outer(taps, taps)]])


def test_absolute_values_of_integers_are_exact():
    assert abs(ws.asarray(np.int32([-123456789, 2000000001]))).tolist() == [123456789, 2000000001]
    assert abs(ws.asarray(np.int64([-(2**53) - 1]))).tolist() == [2**53 + 1]


@modes
def test_labels_out_of_range_raise(mode):
    loss = mode(functional.cross_entropy)
    logits = reals(np.zeros((2, 4)))
    for label in (4, -7):
        with pytest.raises(IndexError):
            float(loss(logits, ws.asarray(np.int64([1, label]))))
    check(loss(logits, ws.asarray(np.int64([1, 3]))), math.log(4), 1e-5)


def test_repeated_indices_all_count():
    indices, updates = ws.asarray([3, 0, 3, 3, 0]), reals([1, 2, 4, 8, 16])
    check(ws.scatter_add(ws.zeros(4), indices, updates), [18, 0, 0, 13])
    check(gradient_of_sum(lambda t: t[indices] * updates, reals([0] * 4))[0], [18, 0, 0, 13])


def test_a_dense_layer_may_have_no_inputs():
    arguments = reals(np.zeros((2, 0))), reals(np.zeros((3, 0))), reals([7, 8, 9])
    check(functional.linear(*arguments), [[7, 8, 9]] * 2)
    to_x, to_weight, to_bias = gradient_of_sum(functional.linear, *arguments)
    assert (to_x.shape, to_weight.shape) == ((2, 0), (3, 0))
    check(to_bias, [2, 2, 2])


@modes
def test_draws_differ_and_a_seed_repeats_them(mode):
    draw = mode(lambda: ws.random.uniform(1000))

    def three_draws():
        ws.random.manual_seed(7)
        return np.stack([np.asarray(draw()) for _ in range(3)])

    draws = three_draws()
    assert ((draws >= 0) & (draws < 1)).all()
    assert ((draws != np.roll(draws, 1, axis=0)).sum(axis=1) >= 990).all()
    assert np.array_equal(three_draws(), draws)


def test_embedding_gradients_repeat_bit_for_bit():
    ids, upstream = ws.asarray(np.arange(4096) % 4), reals(1 / np.arange(1, 4097))[:, None]
    gradient = ws.grad(lambda table: ws.sum(functional.embedding(ids, table) * upstream))
    results = [np.asarray(gradient(reals(np.zeros((4, 8))))) for _ in range(30)]
    assert len({result.tobytes() for result in results}) == 1
    check(results[0], np.repeat([[2.789670], [2.223745], [2.004394], [1.877294]], 8, axis=1), 1e-4)


@floats
def test_causal_attention_sees_no_later_token(dtype):
    positions = np.broadcast_to(np.arange(16)[:, None], (1, 2, 16, 64))
    nothing, values = reals(0 * positions, dtype), reals(2 * positions, dtype)
    result = functional.scaled_dot_product_attention(nothing, nothing, values, is_causal=True)
    check(result, positions, 1e-4 if dtype == ws.float32 else 0.15)


@modes
def test_a_relu_between_products_is_not_dropped(mode):
    def network(weight, x, bias, last):
        return (functional.relu(x @ weight + bias) @ last)[0, 0]

    arguments = map(reals, ([[1, -1], [2, -3]], [[1, -2]], [1, 1], [[10], [1]]))
    y, gradient = mode(ws.value_and_grad(network))(*arguments)
    check(y, 6)
    check(gradient, [[0, 1], [0, -2]])


def test_dropout_between_lstm_layers_is_differentiated():
    lstm = nn.LSTM(1, 1, num_layers=2, dropout=0.5)
    for name, parameter in lstm.named_parameters():
        parameter.assign(ws.full(parameter.shape, 0.5 if "weight" in name else 0.0))

    def loss(x):
        outputs = lstm(x)[0]
        return ws.sum(outputs), outputs

    # The mask cannot be given, but one draw in eight keeps the first and the last step.
    step = ws.compile(ws.grad(loss, has_aux=True))
    for _ in range(100):
        gradient, outputs = step(reals([1, 2, 3]).reshape(3, 1, 1))
        if np.allclose(np.asarray(outputs).ravel(), [0.050806, 0.030514, 0.312946], 0, 1e-5):
            check(gradient.reshape(3), [0.161915, 0.017790, 0.032294], 1e-5)
            return
    pytest.fail("no draw gave the outputs of the mask [2, 0, 2]")
