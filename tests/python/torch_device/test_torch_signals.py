"""Warping, antialiased resizing, CTC and weight norms, at inputs that `op_db` leaves out."""

import math

import pytest
import torch
import winesap as ws
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def with_gradients(function, device, inputs):
    given = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in inputs]
    result = function(*given)
    weights = torch.linspace(-1, 9, result.numel()).cos().view(result.shape).to(result)
    gradients = torch.autograd.grad(result, [x for x in given if x.requires_grad], weights)
    return [x.cpu() for x in (result, *gradients)]


def check(function, *inputs):
    ours, theirs = (with_gradients(function, device, inputs) for device in (DEVICE, "cpu"))
    assert_close(ours, theirs, rtol=1e-4, atol=2e-5, equal_nan=True)


@pytest.mark.parametrize(
    ("space", "mode", "padding", "aligned"),
    [
        ((5, 9), "bilinear", "border", True),
        ((4, 1), "bicubic", "reflection", False),
        ((3, 2, 5), "nearest", "reflection", True),
    ],
)
def test_grid_sample_on_edges_and_halves_and_far_outside(space, mode, padding, aligned):
    grid = torch.randint(-24, 25, (2, *(4,) * len(space), len(space))) / 8
    check(
        lambda x, grid: functional.grid_sample(x, grid, mode, padding, aligned),
        torch.randn(2, 3, *space),
        grid,
    )


def test_the_padding_of_a_grid_is_zeros_whatever_the_image_holds():
    x = torch.full((1, 1, 2, 2), math.inf, device=DEVICE)
    grid = torch.tensor([[[[3.0, 0], [1e20, -1e20], [0, 0]]]], device=DEVICE)
    sampled = functional.grid_sample(x, grid, align_corners=False)
    assert sampled.flatten().tolist() == [0, 0, math.inf]


def test_antialiasing_reads_only_under_its_filter():
    x = torch.randn(1, 2, 31, 9)
    x[0, 0, 4, 4] = math.nan
    options = {"scale_factor": (0.37, 1.6), "mode": "bicubic", "antialias": True}
    check(lambda x: functional.interpolate(x, **options), x)


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_with_targets_that_are_empty_or_cannot_fit(zero_infinity):
    lengths = torch.tensor([9, 7, 3, 0, 4]), torch.tensor([4, 0, 6, 0, 1])
    check(
        lambda *given: functional.ctc_loss(*given, zero_infinity=zero_infinity, reduction="none"),
        torch.randn(9, 5, 4).log_softmax(2),
        torch.randint(1, 4, (5, 6)),
        *lengths,
    )


def test_ctc_takes_concatenated_targets_and_checks_their_lengths():
    x, targets = torch.randn(9, 2, 4).log_softmax(2), torch.tensor([0, 0, 2, 1, 2])
    check(lambda x, targets: functional.ctc_loss(x, targets, (9, 7), (3, 2), 3), x, targets)
    with pytest.raises(RuntimeError, match="sum of the target lengths"):
        functional.ctc_loss(x.to(DEVICE), targets, (9, 7), (3, 3), 3)
    with pytest.raises(IndexError, match="out of range"):
        functional.ctc_loss(x.to(DEVICE), targets, (10, 7), (3, 2), 3).item()


def test_one_program_serves_all_lengths_of_a_speech_model():
    def losses(device):
        torch.manual_seed(0)
        layer = nn.utils.parametrizations.weight_norm(nn.Linear(3, 5)).to(device)
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
        for time in range(9, 15):
            x, targets = torch.randn(1, 1, 3 * time, 3), torch.randint(1, 5, (1, 4))
            x = functional.interpolate(x.to(device), (time, 3), mode="bilinear", antialias=True)
            log_probs = layer(x[0].transpose(0, 1)).log_softmax(2)
            loss = functional.ctc_loss(log_probs, targets.to(device), [time - 1], [time % 3 + 2])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item(), ws.compile_stats()["traces"]

    ours, traces = zip(*losses(DEVICE), strict=True)
    assert_close(ours, [loss for loss, _ in losses("cpu")], rtol=1e-4, atol=0)
    assert traces[0] < traces[2] == traces[-1]
