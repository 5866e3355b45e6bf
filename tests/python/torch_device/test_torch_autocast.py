"""Autocast chooses the dtypes that it does on CUDA, and `sdpa_kernel` the form of attention."""

import pytest
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from winesap.torch._device.autocast import policies

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


def test_every_op_that_cuda_casts_has_a_policy():
    names = (x for x in torch._C._dispatch_get_all_op_names() if x.startswith("aten::"))
    cast = {x for x in names if torch._C._dispatch_has_kernel_for_dispatch_key(x, "AutocastCUDA")}
    assert len(cast) > 100
    missing = cast - {op.name() for op in policies()}
    assert [x for x in missing if "cudnn" not in x and "miopen" not in x] == []


def places(x):
    return torch.tensor([1, 0], device=x.device)


# From a tensor of float32 and one of 16 bits, and whether the result has 16 bits.
CASES = {
    "multi_dot": (lambda w, h: torch.linalg.multi_dot([w, h, w]), True),
    "vecdot": (torch.linalg.vecdot, True),
    "dot": (lambda w, h: torch.dot(w[0], h[0]), False),
    "dot of narrow": (lambda w, h: torch.dot(h[1], h[0]), True),
    "tensordot": (lambda w, h: torch.tensordot(w, h, 1), False),
    "bilinear": (lambda w, h: functional.bilinear(h, h, w[None]), False),
    "scatter_add": (lambda w, h: w[0].scatter_add(0, places(w), h[0]), False),
    "index_put": (lambda w, h: h.index_put([places(w)], w), False),
    "index_put of narrow": (lambda w, h: h.index_put([places(w)], h), True),
    "asin": (lambda w, h: h.asin(), False),
    "dist": (lambda w, h: torch.dist(h, h * 2), False),
    "interpolate": (lambda w, h: functional.interpolate(h[None], scale_factor=2), False),
}


@pytest.mark.parametrize(
    "dtype", [pytest.param(torch.float16, marks=pytest.mark.slow_on_gpu), torch.bfloat16]
)
@pytest.mark.parametrize("name", CASES)
def test_mixed_arguments_are_brought_to_one_dtype(name, dtype):
    case, narrows = CASES[name]
    # Every product of these is exact in 16 bits.
    wide, narrow = torch.tensor([[1.0, 2], [0.5, 3]]), torch.tensor([[0.5, 0.25], [-0.5, 0]])
    with torch.autocast(DEVICE, dtype):
        actual = case(wide.to(DEVICE), narrow.to(DEVICE, dtype))
    assert actual.dtype is (dtype if narrows else torch.float32)
    torch.testing.assert_close(actual.float().cpu(), case(wide, narrow))


def test_the_forms_that_name_no_device_mean_this_one():
    class Widened(torch.autograd.Function):
        @staticmethod
        @torch.winesap.amp.custom_fwd(cast_inputs=torch.float32)
        def forward(context, x):
            return x @ x

    x = torch.ones(2, 2, device=DEVICE)
    with torch.winesap.amp.autocast(dtype=torch.bfloat16):
        assert ((x @ x).dtype, Widened.apply(x @ x).dtype) == (torch.bfloat16, torch.float32)
    assert torch.winesap.amp.GradScaler(4.0).scale(x).tolist() == [[4, 4], [4, 4]]


@pytest.mark.parametrize(
    "backend", ["MATH", "FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION", "OVERRIDEABLE"]
)
@pytest.mark.parametrize("keys", [2, pytest.param(1, marks=pytest.mark.slow_on_gpu)])
def test_sdpa_kernel_chooses_between_the_fused_op_and_its_parts(backend, keys):
    """With one batch of keys the batch axes broadcast, which no fused op takes."""
    x = torch.arange(48.0).view(2, 2, 3, 4).sin()
    moved = x.to(DEVICE).requires_grad_()
    with sdpa_kernel(getattr(SDPBackend, backend), set_priority=True):
        actual = functional.scaled_dot_product_attention(moved, moved[:keys], moved[:keys])
    assert ("Attention" in actual.grad_fn.name()) == (backend != "MATH" and keys == 2)
    expected = functional.scaled_dot_product_attention(x, x[:keys], x[:keys])
    torch.testing.assert_close(actual.cpu(), expected)
