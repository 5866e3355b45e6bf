"""Recurrent layers, attention, transformers and LoRA against PyTorch, with their gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
import winesap as ws

from cases import Trial
from twins import assert_close, compare, twins

pytestmark = pytest.mark.filterwarnings("ignore:.*(nested_tensor|mismatched|oneDNN)")


class Ours(ws.nn.Module):
    """A layer with a way to call it. All its results are joined, so that all get gradients."""

    def __init__(self, layer: ws.nn.Module, call: Callable[..., Any]) -> None:
        self.layer, self.call = layer, call

    def forward(self, *inputs: Any) -> ws.Array:
        return ws.concat([ws.reshape(x, (-1,)) for x in leaves(self.call(self.layer, *inputs))])


class Theirs(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, *inputs: Any) -> Any:
        return torch.cat([x.reshape(-1) for x in leaves(self.call(self.layer, *inputs))])


def leaves(result: Any) -> list[Any]:
    return [x for part in result for x in leaves(part)] if isinstance(result, tuple) else [result]


def compare_calls(
    trial: Trial, layers: tuple[Any, Any], call: Callable[..., Any], *inputs: Any
) -> None:
    compare(trial, Ours(layers[0], call), Theirs(layers[1], call), *inputs)


def with_state(layer: Any, sequence: Any, *state: Any) -> Any:
    return layer(sequence, state if len(state) == 2 else state[0] if state else None)


@pytest.mark.parametrize("name", ["RNN", "LSTM", "GRU"])
def test_recurrent_layers(name: str, trials: list[Trial]) -> None:
    for trial in trials[:12]:
        layers, both = (trial.between(1, 2), trial.flag()) if trial.on_cpu else (1, name == "GRU")
        options: dict[str, Any] = {
            "bias": trial.flag(),
            "batch_first": trial.flag(),
            "bidirectional": both,
        }
        if name == "RNN":
            options["nonlinearity"] = trial.pick("tanh", "relu")
        if name == "LSTM":
            options["proj_size"] = trial.pick(0, 2)
        batch, time = trial.pick((), (1,), (3,)), trial.between(1, 6)
        shape = (*batch, time, 3) if options["batch_first"] else (time, *batch, 3)
        widths = [options.get("proj_size") or 5, 5][: 2 if name == "LSTM" else 1]
        state = [trial.array((layers * (1 + both), *batch, width)) / 4 for width in widths]
        pair = twins(trial, name, 3, 5, layers, **options)
        compare_calls(trial, pair, with_state, trial.array(shape) / 4, *trial.pick(state, []))


@pytest.mark.parametrize("name", ["RNNCell", "LSTMCell", "GRUCell"])
def test_cells(name: str, trials: list[Trial]) -> None:
    for trial in trials[:4]:
        batch = trial.pick((), (3,))
        state = [trial.array((*batch, 4)) / 4 for _ in range(2 if name == "LSTMCell" else 1)]
        compare_calls(
            trial,
            twins(trial, name, 3, 4, trial.flag()),
            with_state,
            trial.array((*batch, 3)),
            *state,
        )


def on_packed(layer: Any, sequence: Any, lengths: Any) -> Any:
    if isinstance(layer, ws.nn.Module):
        return layer(sequence, lengths=lengths)
    rnn = torch.nn.utils.rnn
    output, state = layer(rnn.pack_padded_sequence(sequence, lengths, enforce_sorted=False))
    return rnn.pad_packed_sequence(output, total_length=len(sequence))[0], state


def test_lengths_act_as_packing(trials: list[Trial]) -> None:
    for trial in trials[:4]:
        pair = twins(trial, trial.pick("LSTM", "GRU"), 2, 3, bidirectional=True)
        sequence, lengths = trial.array((5, 3, 2)), trial.array((3,), "int64", 1, 5)
        sequence[np.arange(5)[:, None] >= lengths] = np.nan
        compare_calls(trial, pair, on_packed, sequence, lengths)


def forbidding(trial: Trial, *shape: int) -> Any:
    """A mask that leaves every query its first key."""
    mask = trial.array(shape, "bool")
    mask[..., 0] = False
    return mask


def test_multihead_attention(trials: list[Trial]) -> None:
    for trial in trials:
        heads, first, average = trial.pick(1, 2, 3), trial.flag(), trial.flag()
        kdim, vdim = trial.pick((6, 6), (6, 6), (4, 5))
        pair = twins(
            trial,
            "MultiheadAttention",
            6,
            heads,
            bias=trial.flag(),
            kdim=kdim,
            vdim=vdim,
            batch_first=first,
        )
        batch = trial.pick((), (2,))
        sizes = [(4, 6)] if kdim == 6 and trial.flag() else [(4, 6), (5, kdim), (5, vdim)]
        inputs = [
            trial.array((*batch, n, width) if first else (n, *batch, width)) / 4
            for n, width in sizes
        ]
        keys = sizes[-1][0]
        planes = trial.pick((), (heads * (2 if batch else 1),))
        masks = {
            "attn_mask": trial.pick(forbidding(trial, *planes, 4, keys), trial.array((4, keys))),
            "key_padding_mask": forbidding(trial, *batch, keys),
        }
        masks = {name: mask for name, mask in masks.items() if trial.flag()}

        def attend(
            layer: Any, *arrays: Any, names: Any = tuple(masks), average: bool = average
        ) -> Any:
            given = dict(zip(names, arrays, strict=False))
            return layer(*(arrays[len(names) :] * 3)[:3], average_attn_weights=average, **given)

        compare_calls(trial, pair, attend, *masks.values(), *inputs)


def translate(model: Any, source: Any, target: Any, padding: Any) -> Any:
    # PyTorch takes `is_causal` only as a hint about the mask beside it.
    mask = None if isinstance(model, ws.nn.Module) else model.generate_square_subsequent_mask(3)
    return model(
        source,
        target,
        tgt_mask=mask,
        tgt_is_causal=True,
        src_key_padding_mask=padding,
        memory_key_padding_mask=padding,
    )


def test_transformer(trials: list[Trial]) -> None:
    for trial in trials[:6]:
        depth = 2 if trial.on_cpu else 1
        options = {"norm_first": trial.flag(), "bias": trial.flag(), "batch_first": trial.flag()}
        pair = twins(
            trial, "Transformer", 8, 2, depth, 1, 12, 0.0, trial.pick("relu", "gelu"), **options
        )
        shapes = [(2, n, 8) if options["batch_first"] else (n, 2, 8) for n in (4, 3)]
        compare_calls(trial, pair, translate, *map(trial.array, shapes), forbidding(trial, 2, 4))


def turned_as_complex(x: Any, positions: Any, dims: int, interleaved: bool) -> Any:
    angles = positions[..., None] * 100.0 ** (-torch.arange(0, dims, 2) / dims)
    pairs = x[..., :dims].unflatten(-1, (-1, 2) if interleaved else (2, -1))
    axis = -1 if interleaved else -2
    turned = torch.complex(*pairs.unbind(axis)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([torch.stack([turned.real, turned.imag], axis).flatten(-2), x[..., dims:]], -1)


def test_rotary_embedding(trials: list[Trial]) -> None:
    for trial in trials[:8]:
        options: dict[str, Any] = {"dims": trial.pick(4, 8), "interleaved": trial.flag()}
        compare(
            trial,
            lambda x, at, options=options: ws.nn.functional.rotary_embedding(
                x, at, base=100, **options
            ),
            lambda x, at, options=options: turned_as_complex(x, at, **options),
            trial.array((2, 3, 5, 8)),
            trial.array(trial.pick((5,), (2, 1, 5)), "int64", 0, 20),
        )


def test_attention_gives_the_weights_that_made_its_output(device: ws.Device) -> None:
    attention = ws.nn.MultiheadAttention(4, 1, dropout=0.5, bias=False)
    x = ws.random.normal((6, 4))
    output, weights = attention(x, x, x)
    assert 0 < int(ws.sum(weights == 0)) < weights.size
    expected = attention.out_proj(weights @ x @ attention.in_proj_weight[8:].T)
    np.testing.assert_allclose(output, expected, atol=1e-5)


def test_lora_trains_its_adapters_alone_and_merges(trials: list[Trial]) -> None:
    trial = trials[0]
    model = ws.nn.Sequential(ws.nn.Linear(6, 5), ws.nn.Tanh(), ws.nn.Linear(5, 3))
    inputs = ws.asarray(trial.array((8, 6)))
    before, original = model(inputs).numpy(), model.state_dict()
    assert ws.nn.apply_lora(model, ["0"], r=2, lora_alpha=6) == ["0"]
    np.testing.assert_allclose(model(inputs).numpy(), before, atol=1e-6)
    trained = [name for name, x in model.named_parameters() if x.requires_grad]
    assert trained == ["0.lora_A.weight", "0.lora_B.weight"]

    step = ws.optim.AdamW(model.parameters(), lr=0.05).compile_step(
        lambda: ws.mean(model(inputs) ** 2)
    )
    losses = [float(step()) for _ in range(20)]
    assert losses[-1] < losses[0] / 2
    state = {name: torch.tensor(x.numpy()) for name, x in model.state_dict().items()}
    assert_close(original["2.weight"], state["2.weight"], "a frozen weight")
    tuned = model(inputs).numpy()
    ws.nn.merge_lora(model)
    assert list(model.state_dict()) == list(original)
    change = state["0.lora_B.weight"] @ state["0.lora_A.weight"] * 3
    assert_close(model[0].weight - original["0.weight"], change, "the merged weight")
    np.testing.assert_allclose(model(inputs).numpy(), tuned, atol=1e-5)


def test_mistakes_are_named() -> None:
    with pytest.raises(ValueError, match=r"the state is \(\[1, 2, 4\]\)"):
        ws.nn.LSTM(3, 4)(ws.zeros((5, 2, 3)), ws.zeros((1, 2, 4)))
    with pytest.raises(ValueError, match="has 2 features, but the layer takes 3"):
        ws.nn.GRU(3, 4)(ws.zeros((5, 2)))
    x = ws.zeros((5, 2, 4))
    with pytest.raises(ValueError, match=r"key_padding_mask is \[5, 2\], but must be \[2, 5\]"):
        ws.nn.MultiheadAttention(4, 2)(x, x, x, ws.zeros((5, 2)))
    with pytest.raises(ValueError, match="no Linear is named"):
        ws.nn.apply_lora(ws.nn.Sequential(ws.nn.Linear(2, 2)), ["query"])
