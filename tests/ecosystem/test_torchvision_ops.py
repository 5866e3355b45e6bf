"""torchvision's own ops on the device, against its CPU kernels."""

import math
import subprocess
import sys

import pytest
import torch
import winesap as ws
import winesap.torch
from torch.testing import assert_close
from torchvision import ops

DEVICE = "winesap"


@pytest.fixture(autouse=True)
def _strict_and_seeded():
    winesap.torch.set_strict(True)
    torch.manual_seed(0)


def boxes_within(count, side, largest):
    corners = torch.rand(count, 2) * side
    return torch.cat([corners, corners + torch.rand(count, 2) * largest], 1)


def regions(count, images, side):
    """Some reach beyond the image, and the first few are odd in other ways."""
    boxes = boxes_within(count, side * 1.2, side * 0.8) - side * 0.2
    odd = [[0, 0, side, side], [3, 3, 3, 3], [9, 8, 2, 1], [-90, -90, -50, -50], [-99, 2, 300, 5]]
    boxes[: len(odd)] = torch.tensor(odd)[:count]
    return torch.cat([torch.randint(images, (count, 1)), boxes], 1)


def with_gradients(function, device, inputs, *constants):
    sources = [x.detach().to(device).requires_grad_() for x in inputs]
    result = function(*sources, *(x.to(device) for x in constants))
    weights = torch.linspace(-1, 2, result.numel()).cos().view(result.shape).to(result)
    return [x.cpu() for x in (result, *torch.autograd.grad(result, sources, weights))]


def check(function, inputs, *constants):
    ours, theirs = (with_gradients(function, x, inputs, *constants) for x in (DEVICE, "cpu"))
    assert_close(ours, theirs, rtol=1e-4, atol=2e-5, equal_nan=True)


def check_nms(boxes, scores, threshold):
    kept = ops.nms(boxes.to(DEVICE), scores.to(DEVICE), threshold)
    assert (kept.device.type, kept.dtype) == (DEVICE, torch.int64)
    assert kept.tolist() == ops.nms(boxes.float(), scores.float(), threshold).tolist()


@pytest.mark.parametrize("count", [0, 1, 33, 2048, 4500])
def test_nms_keeps_the_same_boxes_where_scores_tie(count):
    check_nms(boxes_within(count, 400, 90), torch.randint(50, (count,)) / 50, 0.4)


def test_nms_follows_a_chain_through_its_blocks():
    left = torch.arange(2100.0)[:, None]
    chain = torch.cat([left, left * 0, left + 4, left * 0 + 1], 1)
    for threshold in (0.5, 0.3):
        check_nms(chain, -left[:, 0], threshold)


@pytest.mark.parametrize("threshold", [-1.0, 0.0, 0.3, 0.5, 1.0])
def test_nms_at_the_threshold_and_with_odd_boxes(threshold):
    rows = [[0, 0, 10, 1], [0, 0, 3, 1], [0, 0, 5, 1], [0, 0, 10, 1], [2, 2, 2, 2], [2, 2, 2, 2]]
    rows += [[math.nan, 0, 10, 1], [0, 0, math.inf, 1], [8, 1, 1, 0], [20, 0, 30, 1]]
    scores = torch.tensor([9, 3, 2, 1, 5, 5, 7, 0, -math.inf, math.nan])
    check_nms(torch.tensor(rows), scores, threshold)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_nms_takes_16_bits_whose_areas_overflow_them(dtype):
    check_nms(boxes_within(33, 400, 900).to(dtype), torch.rand(33).to(dtype), 0.4)


def test_batched_nms_keeps_classes_apart():
    given = boxes_within(300, 100, 60).round(), torch.rand(300), torch.randint(4, (300,))
    kept = ops.batched_nms(*(x.to(DEVICE) for x in given), 0.45)
    assert kept.tolist() == ops.batched_nms(*given, 0.45).tolist()


@pytest.mark.parametrize(("samples", "aligned"), [(2, False), (3, True), (-1, False), (0, True)])
def test_roi_align(samples, aligned):
    def align(x, rois):
        return ops.roi_align(x, rois, (3, 2), 0.5, samples, aligned)

    check(align, [torch.randn(2, 3, 19, 23)], regions(30, 2, 44))


@pytest.mark.parametrize("samples", [2, 0])
def test_roi_align_spreads_a_nan_no_further_than_the_cpu(samples):
    x = torch.randn(2, 3, 19, 23)
    x[0, 1, 0, 1:3] = x[1, 2, 9, 12] = math.nan
    check(lambda x, rois: ops.roi_align(x, rois, (3, 2), 0.5, samples), [x], regions(30, 2, 44))
    # For a sample outside, the CPU reads the first element with a weight of 0. CUDA does not.
    outside = torch.tensor([[0.0, -90, -90, -50, -50]], device=DEVICE)
    assert not ops.roi_align(x.to(DEVICE) * math.nan, outside, (3, 2), 0.5, samples).any()


def test_roi_pool_takes_the_first_of_equal_maxima():
    x = torch.randint(9, (2, 3, 19, 23)).float()
    x[0, 0, :12], x[1, 1, 3, 4] = math.nan, math.inf
    rois = regions(30, 2, 44).round()
    check(lambda x, rois: ops.roi_pool(x, rois, (3, 2), 0.5), [x], rois)


@pytest.mark.parametrize("pool", [ops.roi_align, ops.roi_pool])
def test_no_regions_and_an_image_that_is_not_there(pool):
    x = torch.randn(2, 3, 19, 23)
    check(lambda x, rois: pool(x, rois, (3, 2)), [x], torch.zeros(0, 5))
    with pytest.raises(IndexError, match="out of range"):
        pool(x.to(DEVICE), torch.tensor([[2.0, 0, 0, 5, 5]], device=DEVICE), 2).cpu()


def test_roi_align_in_16_bits_rounds_once():
    x, rois = torch.randn(2, 3, 19, 23).half(), regions(30, 2, 44).half()
    found = ops.roi_align(x.to(DEVICE), rois.to(DEVICE), 3, 0.5, 2).cpu()
    assert_close(found, ops.roi_align(x.float(), rois.float(), 3, 0.5, 2).half())


@pytest.mark.parametrize("is_modulated", [False, True])
def test_deform_conv2d(is_modulated):
    def convolve(x, offset, weight, bias, mask=None):
        return ops.deform_conv2d(x, offset, weight, bias, (2, 1), (1, 0), (1, 2), mask)

    # Offsets start as zeros, where the gradient has a kink.
    offset = torch.randn(2, 2 * 3 * 6, 4, 6) * 2 * is_modulated
    inputs = [torch.randn(2, 6, 7, 8), offset, torch.randn(4, 3, 3, 2), torch.randn(4)]
    check(convolve, inputs + [torch.rand(2, 3 * 6, 4, 6)] * is_modulated)


@pytest.mark.parametrize("device", [DEVICE, "cpu"])
def test_roi_align_is_compiled(device):
    def align(x, rois):
        return ops.roi_align(x.sin(), rois, 2, 0.5, 2) + ops.roi_align(x, rois, 2, 0.5)

    given = [torch.randn(2, 3, 19, 23)], regions(9, 2, 44)
    compiled = torch.compile(align, backend="winesap", fullgraph=True)
    ours, theirs = with_gradients(compiled, device, *given), with_gradients(align, "cpu", *given)
    assert_close(ours, theirs, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("samples", [2, 0])
def test_one_program_serves_many_counts_and_images(samples):
    def align(x, rois):
        for _ in range(12):
            x = x.sin()
        return ops.roi_align(x, rois, 3, 0.5, samples)

    traces = []
    for step in range(6):
        check(align, [torch.randn(2, 4, 17 + step, 30 - step)], regions(40 + 3 * step, 2, 44))
        traces.append(ws.compile_stats()["traces"])
    assert traces[0] < traces[2] == traces[-1]


def test_it_may_be_imported_before_the_device():
    script = """if True:
        import torch, torchvision, winesap.torch
        winesap.torch.set_strict(True)
        boxes = torch.tensor([[0.0, 0, 2, 2]] * 2, device="winesap")
        assert torchvision.ops.nms(boxes, boxes[:, 0], 0.5).tolist() == [0]
    """
    subprocess.run([sys.executable, "-c", script], check=True)
