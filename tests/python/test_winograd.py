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
    assert sum(kernel.launches for kernel in profile.kernels if "product" in kernel.name) == 12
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
