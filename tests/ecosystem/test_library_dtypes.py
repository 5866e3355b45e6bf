"""torchvision's ops under autocast, and the float64 tables of diffusers."""

import pytest
import torch
import winesap.torch
from diffusers.models.embeddings import PatchEmbed
from diffusers.models.transformers.transformer_flux import FluxPosEmbed
from torchvision import ops

pytestmark = pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning")
DEVICE = "winesap"

# From features in 16 bits and boxes in 32.
VISION = {
    "nms": lambda x, boxes: ops.nms(boxes, x[0, 0, 0, :3], 0.3),
    "roi_align": lambda x, boxes: ops.roi_align(x, [boxes], 2),
    "roi_pool": lambda x, boxes: ops.roi_pool(x, [boxes], 2),
    "ps_roi_align": lambda x, boxes: ops.ps_roi_align(x, [boxes], 2),
    "ps_roi_pool": lambda x, boxes: ops.ps_roi_pool(x, [boxes], 2),
    "deform_conv2d": lambda x, boxes: ops.deform_conv2d(
        x, x[:, :2].detach(), boxes.view(3, 4, 1, 1)
    ),
}


@pytest.fixture
def lenient():
    """Most of these ops run on the CPU."""
    winesap.torch.set_strict(False)
    yield
    winesap.torch.set_strict(True)


@pytest.mark.usefixtures("lenient")
@pytest.mark.parametrize("name", VISION)
def test_torchvision_s_ops_compute_in_float32(name):
    def run(device):
        x = torch.arange(256.0).view(1, 4, 8, 8).sin().to(device, torch.bfloat16).requires_grad_()
        boxes = torch.tensor([[0, 0, 4.3, 4], [1, 1, 5, 4.6], [3, 2.2, 7, 7]], device=device)
        with torch.autocast(DEVICE, torch.bfloat16):
            result = VISION[name](x.float() if device == "cpu" else x, boxes)
        if device == "cpu" and result.is_floating_point():
            result = result.bfloat16()
        gradients = torch.autograd.grad(result.sum(), x) if result.requires_grad else ()
        return [part.cpu() for part in (result, *gradients)]

    torch.testing.assert_close(run(DEVICE), run("cpu"))


def test_the_position_tables_of_diffusers_are_those_of_the_cpu():
    torch.manual_seed(0)
    patches, image = PatchEmbed(8, 8, 2, 3, 8), torch.randn(1, 3, 12, 12)

    def run(device):
        rotations = FluxPosEmbed(10000, [4, 4])(1000 * torch.arange(6.0).view(3, 2).to(device))
        return [part.cpu() for part in (*rotations, patches.to(device)(image.to(device)))]

    torch.testing.assert_close(run(DEVICE), run("cpu"))
