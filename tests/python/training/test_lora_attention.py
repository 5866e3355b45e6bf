"""LoRA on the built-in attention."""

from __future__ import annotations

import numpy as np
import pytest
import winesap as ws
from winesap import nn

PROJECTIONS = ["q_proj", "k_proj", "v_proj", "out_proj"]


@pytest.mark.parametrize(("kdim", "bias"), [(None, True), (6, False)])
def test_adapters_train_and_merge(kdim, bias, device):
    attention = nn.MultiheadAttention(4, 2, bias=bias, kdim=kdim)
    if bias:
        nn.init.normal_(attention.in_proj_bias)
    query, key = ws.random.normal((3, 2, 4)), ws.random.normal((5, 2, kdim or 4))
    value = ws.random.normal((5, 2, 4))

    def output():
        return attention(query, key, value)[0]

    before, original = output().numpy(), attention.state_dict()
    assert nn.apply_lora(attention, r=2) == PROJECTIONS
    np.testing.assert_allclose(output(), before, atol=1e-6)
    optimizer = ws.optim.Adam(attention.parameters(), lr=0.05)
    step = optimizer.compile_step(lambda: ws.mean((output() - 1) ** 2))
    losses = [float(step()) for _ in range(20)]
    assert losses[-1] < losses[0] / 2
    state = attention.state_dict()
    assert all(state[name].tolist() == x.tolist() for name, x in original.items())
    assert all(bool(ws.any(state[f"lora_adapters.{x}.lora_B.weight"])) for x in PROJECTIONS)

    tuned = output().numpy()
    nn.merge_lora(attention)
    assert list(attention.state_dict()) == list(original)
    np.testing.assert_allclose(output(), tuned, atol=1e-5)


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (None, [*(f"self_attn.{x}" for x in PROJECTIONS), "linear1", "linear2"]),
        (["self_attn"], [f"self_attn.{x}" for x in PROJECTIONS]),
        (["v_proj", "linear2"], ["self_attn.v_proj", "linear2"]),
    ],
)
def test_targets_reach_a_transformers_attention(targets, expected):
    layer = nn.TransformerEncoderLayer(8, 2, 16)
    assert nn.apply_lora(layer, targets, r=2) == expected
    assert sum(x.requires_grad for x in layer.parameters()) == 2 * len(expected)


def test_blocks_call_the_parts_that_a_user_has_put_in(device):
    calls = []

    class Noting(nn.Module):
        def __init__(self, name, inner):
            self.name, self.inner = name, inner

        def forward(self, *args, **kwargs):
            calls.append(self.name)
            return self.inner(*args, **kwargs)

    layer, x = nn.TransformerEncoderLayer(4, 2, 8).eval(), ws.random.normal((3, 1, 4))
    nn.apply_lora(layer, ["linear2"])
    expected = layer(x).tolist()
    order = ["self_attn", "norm1", "linear1", "lora_A", "lora_B", "norm2"]
    for name in order:
        owner = layer.linear2 if name.startswith("lora") else layer
        setattr(owner, name, Noting(name, getattr(owner, name)))
    assert (layer(x).tolist(), calls) == (expected, order)
    layer.norm2.inner = None
    with pytest.raises(TypeError, match="not callable"):
        layer(x)
