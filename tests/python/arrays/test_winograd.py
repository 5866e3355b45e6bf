"""Wide 3x3 convolutions take Winograd's way, which must keep small whole numbers exact."""

import numpy as np
import pytest
import torch
import winesap as ws


def convolve_and_pull_back(images, weight, gradient, padding):
    output, pull_back = ws.vjp(
        lambda x, w: ws.nn.functional.conv2d(x, w, padding=padding), images, weight
    )
    return output, *pull_back(gradient)


def check(shape, outputs, padding, draw, tolerance):
    images = torch.tensor(draw(shape), dtype=torch.float64, requires_grad=True)
    weight = torch.tensor(draw((outputs, shape[1], 3, 3)), dtype=torch.float64, requires_grad=True)
    output = torch.nn.functional.conv2d(images, weight, padding=padding)
    gradient = torch.tensor(draw(output.shape), dtype=torch.float64)
    output.backward(gradient)
    given = [ws.asarray(x.detach().float().numpy()) for x in (images, weight, gradient)]
    with ws.profile() as profile:
        found = convolve_and_pull_back(*given, padding)
        ws.evaluate(found)
    # Three transforms and the product between them, for the result and for both gradients.
    assert sum(kernel.launches for kernel in profile.kernels if "matmul" in kernel.name) == 12
    for ours, theirs in zip(found, (output.detach(), images.grad, weight.grad), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * float(theirs.std()))


def small_whole_numbers(shape):
    return np.random.default_rng(shape).integers(-3, 4, shape)


def normal_numbers(shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_whole_numbers_stay_exact(device):
    check((36, 384, 6, 6), 384, 1, small_whole_numbers, 0)


@pytest.mark.parametrize(
    ("shape", "padding"),
    [((8, 256, 15, 13), 1), ((8, 256, 14, 16), 0), ((8, 256, 12, 14), (2, 3))],
)
def test_odd_sides_and_paddings_round_no_worse_than_a_direct_sum(shape, padding):
    with ws.device("cpu"):
        check(shape, 200, padding, normal_numbers, 5e-6)


def direct_sums(images, weight, gradient):
    """The result and both gradients for a padding of 1, whose zeros count as terms."""
    images, weight, gradient = (torch.tensor(x).double() for x in (images, weight, gradient))
    convolve = torch.nn.functional.conv2d
    padded, padded_gradient = (torch.nn.functional.pad(x, [1] * 4) for x in (images, gradient))
    return (
        convolve(padded, weight).numpy(),
        convolve(padded_gradient, weight.flip(2, 3).transpose(0, 1)).numpy(),
        convolve(padded.transpose(0, 1), gradient.transpose(0, 1)).transpose(0, 1).numpy(),
    )


def test_results_are_finite_or_infinite_as_the_direct_sums_are(device):
    shape, outputs = ((8, 256, 15, 13), 200) if device.kind == "cpu" else ((36, 384, 6, 6), 384)
    shapes = shape, (outputs, shape[1], 3, 3), (shape[0], outputs, *shape[2:])
    images, weight, gradient = given = [np.sign(normal_numbers(one)) for one in shapes]
    weight[7, 7, 0, 1] = np.inf
    for channel, x in enumerate((images, gradient)):
        x[0, channel, 2, 2], x[-1, -1 - channel, -1, 0] = np.inf, -np.inf
        x[2, 10 + channel, 1, 1] = np.nan
    # A transform adds these two, and overflows. In a direct sum their factors are too small.
    images[5, 5, 1, 1:3] = 2e38
    weight[:, 5] *= 0.25
    gradient[5] *= 0.25
    with ws.profile() as profile:
        results = ws.compile(lambda *x: convolve_and_pull_back(*x, 1))(*map(ws.asarray, given))
        found = [np.array(result) for result in results]
    assert sum(kernel.launches for kernel in profile.kernels if "matmul" in kernel.name) == 12
    # Beside the two huge terms the others round away. All other sums are exact.
    rounded = np.s_[5], np.s_[:0], np.s_[:, 5]
    for ours, theirs, part in zip(found, direct_sums(*given), rounded, strict=True):
        assert np.isinf(theirs).any() and np.isnan(theirs).any()
        np.testing.assert_allclose(ours[part], theirs[part], rtol=0, atol=1e32)
        ours[part] = theirs[part] = 0
        np.testing.assert_array_equal(ours, theirs)
