"""What PyTorch's table takes from the core, at inputs that `op_db` leaves out."""

import math

import pytest
import torch
import winesap.torch
from torch import nn

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


@pytest.mark.parametrize("chance", [2.0, -0.5, math.nan])
def test_bernoulli_refuses_what_is_no_probability(chance):
    chances = torch.tensor([0.0, 1.0, chance], device=DEVICE)
    assert torch.bernoulli(chances[:2]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="not from 0 to 1"):
        torch.bernoulli(chances).tolist()
    winesap.torch.set_strict(False)
    with pytest.raises(RuntimeError, match="p to be in"):
        chances.bernoulli_(chance)


@pytest.mark.parametrize("reduction", ["amin", "amax", "prod", "mean", "sum"])
@pytest.mark.parametrize("include_self", [False, True])
def test_a_reducing_scatter_keeps_a_nan(reduction, include_self):
    def run(device):
        index = torch.tensor([0, 2, 0, 2, 0, 2, 2], device=device)
        values = torch.tensor([1, 5, math.nan, -2, 3, 4, 0.5], device=device)
        start = torch.full((4,), 2.0, device=device)
        return start.scatter_reduce(0, index, values, reduction, include_self=include_self).cpu()

    torch.testing.assert_close(run(DEVICE), run("cpu"), equal_nan=True)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_fused_layers_of_evaluation_agree_with_the_cpu(norm_first):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first).eval()
    x, padding = torch.randn(3, 3, 8), torch.tensor([[False, False, True]] * 2 + [[False] * 3])
    causal = torch.ones(3, 3, dtype=torch.bool).triu(1)
    attention = layer.self_attn

    @torch.no_grad()
    def run(device):
        layer.to(device)
        y, results = x.to(device), []
        weights = [
            attention.in_proj_weight,
            attention.in_proj_bias,
            *attention.out_proj.parameters(),
        ]
        for masks in ((None, None), (None, padding), (causal, None), (causal, padding)):
            masks = [None if mask is None else mask.to(device) for mask in masks]
            mask, kind = attention.merge_masks(*masks, y)
            results += torch._native_multi_head_attention(
                y, y, y, 8, 2, *weights, mask, True, True, kind
            )
            results.append(
                torch._transformer_encoder_layer_fwd(
                    y,
                    8,
                    2,
                    *weights,
                    False,
                    norm_first,
                    1e-5,
                    *(
                        p
                        for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2)
                        for p in part.parameters()
                    ),
                    mask,
                    kind,
                )
            )
        return results

    expected = run("cpu")
    torch.testing.assert_close(run(DEVICE), expected, check_device=False)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_returns_the_logarithm_of_each_denominator(causal):
    torch.manual_seed(0)
    given, mask = torch.randn(3, 2, 2, 5, 4), None if causal else torch.randn(5, 5)

    def run(device):
        options = {"is_causal": causal, "attn_mask": None if causal else mask.to(device)}
        op = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        return op(*given.to(device), **options)

    torch.testing.assert_close(run(DEVICE), run("cpu"), check_device=False)


def test_a_triangle_may_begin_at_any_diagonal():
    x = torch.ones(2, 3, device=DEVICE)
    assert [x.tril(k).sum().item() for k in (-(2**40), 0, 2**40)] == [0, 3, 6]
    assert [x.triu(k).sum().item() for k in (-(2**40), 0, 2**40)] == [6, 5, 0]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float32])
@pytest.mark.parametrize(("bins", "low", "high"), [(8, 0, 7), (64, 0, 63), (3, -2, 10)])
def test_histc_counts_integers_too(dtype, bins, low, high):
    """A mixture of experts counts its tokens so on every device but the CPU and MPS."""
    values = torch.arange(-5, 70).repeat_interleave(torch.arange(75) % 4)
    counts = torch.histc(values.to(DEVICE, dtype), bins, low, high)
    assert counts.dtype is dtype
    assert counts.tolist() == torch.histc(values.float(), bins, low, high).tolist()
    edges = torch.tensor([math.nan, math.inf, -math.inf, low, high]).to(DEVICE)
    assert torch.histc(edges, bins, low, high).tolist() == [1, *[0] * (bins - 2), 1]


def test_histc_puts_an_edge_in_the_bin_that_it_begins():
    counts = torch.histc(torch.tensor([0.05], device=DEVICE), 10, 0, 0.1)
    assert counts.tolist() == [0] * 5 + [1] + [0] * 4
