"""Layers, losses and optimizers against PyTorch: outputs, gradients and state."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
import winesap as ws

from cases import Trial, to_winesap
from twins import assert_close, compare, twins

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def for_axes(trial: Trial, axes: int, low: int, high: int) -> tuple[int, ...]:
    return tuple(trial.between(low, high) for _ in range(axes))


def images(trial: Trial, axes: int, channels: int = 2) -> Any:
    return trial.array((*trial.pick((), (1,), (2,)), channels, *for_axes(trial, axes, 5, 8)))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(
            (name, ())
            for name in ("ReLU", "SiLU", "GELU", "Sigmoid", "Tanh", "Identity", "Flatten")
        ),
        *(("LeakyReLU", (0.2,)), ("ELU", (1.5,)), ("GELU", ("tanh",)), ("Softplus", (2, 3))),
        *(("Softmax", (0,)), ("LogSoftmax", (-1,)), ("Linear", (6, 5)), ("Linear", (6, 1, False))),
        *(
            ("LayerNorm", (6,)),
            ("LayerNorm", ((4, 6), 0.1, False)),
            ("RMSNorm", (6,)),
            ("GroupNorm", (2, 4)),
        ),
    ],
)
def test_simple_layers(name: str, arguments: tuple[Any, ...], trials: list[Trial]) -> None:
    for trial in trials[:3]:
        compare(trial, *twins(trial, name, *arguments), trial.array((trial.between(1, 5), 4, 6)))


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_convolutions(axes: int, trials: list[Trial]) -> None:
    for trial in trials:
        groups = trial.pick(1, 1, 2, 3)
        sizes = (
            groups * trial.between(1, 3),
            groups * trial.between(1, 3),
            for_axes(trial, axes, 1, 3),
        )
        stride, padding = for_axes(trial, axes, 1, 3), for_axes(trial, axes, 0, 2)
        options = {"dilation": for_axes(trial, axes, 1, 2), "groups": groups, "bias": trial.flag()}
        x = images(trial, axes, sizes[0])
        mode = trial.pick("zeros", "zeros", "reflect", "replicate", "circular")
        placement = trial.pick((stride, padding), (stride, padding), (1, "same"))
        compare(
            trial,
            *twins(trial, f"Conv{axes}d", *sizes, *placement, padding_mode=mode, **options),
            x,
        )
        limits = map(max, stride, options["dilation"])
        extra = tuple(trial.between(0, limit - 1) for limit in limits)
        compare(
            trial,
            *twins(trial, f"ConvTranspose{axes}d", *sizes, stride, padding, extra, **options),
            x,
        )


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_pooling(axes: int, trials: list[Trial]) -> None:
    for trial in trials:
        kernel, x = for_axes(trial, axes, 1, 3), images(trial, axes)
        padding = tuple(trial.between(0, size // 2) for size in kernel)
        window = kernel, trial.pick(None, for_axes(trial, axes, 1, 3)), padding
        compare(
            trial,
            *twins(trial, f"MaxPool{axes}d", *window, trial.pick(1, 2), ceil_mode=trial.flag()),
            x,
        )
        compare(trial, *twins(trial, f"AvgPool{axes}d", *window, trial.flag(), trial.flag()), x)
        name = f"Adaptive{trial.pick('Avg', 'Max')}Pool{axes}d"
        compare(trial, *twins(trial, name, trial.pick(1, for_axes(trial, axes, 1, 9))), x)


def compare_function(trial: Trial, name: str, inputs: list[Any], **options: Any) -> None:
    def call(library: Any, values: Any) -> Callable[..., Any]:
        return lambda *arrays: getattr(library.nn.functional, name)(*arrays, **values)

    tensors = ws.tree_map(lambda x: torch.tensor(x) if isinstance(x, np.ndarray) else x, options)
    compare(trial, call(ws, to_winesap(options)), call(torch, tensors), *inputs)


def test_resizing_and_padding(trials: list[Trial]) -> None:
    for trial in trials:
        for mode, axes in (
            ("nearest", 2),
            ("nearest-exact", 1),
            ("linear", 1),
            ("bilinear", 2),
            ("bicubic", 2),
            ("trilinear", 3),
            ("area", 2),
        ):
            x = trial.array((2, 2, *for_axes(trial, axes, 2, 6)))
            size = trial.pick((for_axes(trial, axes, 1, 9), None), (None, 2), (None, 1.7))
            corners = trial.flag() if "linear" in mode or "cubic" in mode else None
            compare(trial, *twins(trial, "Upsample", *size, mode, corners), x)
        compare_function(trial, "pad", [images(trial, 2)], pad=for_axes(trial, 4, -2, 2), value=1.5)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_batch_norm(axes: int, trials: list[Trial]) -> None:
    for trial in trials[:6]:
        ours, theirs = twins(
            trial, f"BatchNorm{axes}d", 3, 0.01, 0.3, trial.flag(), trial.pick(True, True, False)
        )
        for training in (True, False):
            theirs.zero_grad()
            x = trial.array((4, 3, *for_axes(trial, axes, 1, 4))) + 20
            compare(trial, ours.train(training), theirs.train(training), x)
        for name, value in theirs.state_dict().items():
            assert_close(ours.state_dict()[name], value, name)


def test_embedding_and_attention(trials: list[Trial]) -> None:
    for trial in trials:
        symbols = trial.array(trial.shape(empty=False), "int64", 0, 4)
        compare(trial, *twins(trial, "Embedding", 5, 3, trial.pick(None, 1, -1)), symbols)
        queries, keys, heads = trial.between(1, 9), trial.between(1, 9), trial.pick(1, 2, 4)
        inputs = [
            trial.array(shape, high=1)
            for shape in ((2, 4, queries, 8), (2, heads, keys, 8), (2, heads, keys, 5))
        ]
        masking = trial.pick(
            {},
            {"is_causal": True},
            {"attn_mask": trial.array((queries, keys), "bool")},
            {"attn_mask": trial.array((2, 1, 1, keys))},
        )
        compare_function(
            trial,
            "scaled_dot_product_attention",
            inputs,
            enable_gqa=True,
            scale=trial.pick(None, 0.2),
            **masking,
        )


def test_losses(trials: list[Trial]) -> None:
    for trial in trials:
        shape, reduction = (6, 4, *trial.pick((), (3,))), trial.pick("mean", "sum", "none")
        x, soft = trial.array(shape), trial.array(shape, low=0, high=1)
        labels = trial.array((6, *shape[2:]), "int64", 0, 3)
        labels[0] = -100
        options = {"reduction": reduction, "weight": trial.pick(None, trial.array([4], low=0.1))}
        compare_function(trial, "nll_loss", [x, labels], **options)
        compare_function(
            trial,
            "cross_entropy",
            [x, trial.pick(labels, soft)],
            label_smoothing=trial.pick(0.0, 0.2),
            **options,
        )
        compare_function(
            trial,
            "binary_cross_entropy_with_logits",
            [x, soft],
            reduction=reduction,
            pos_weight=soft[0],
        )
        name = trial.pick("MSELoss", "L1Loss", "HuberLoss", "BCEWithLogitsLoss", "CrossEntropyLoss")
        compare(trial, *twins(trial, name, reduction=reduction), x, soft)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("Adam", {"betas": (0.8, 0.9), "amsgrad": True}),
        ("AdamW", {}),
    ],
)
def test_optimizers_with_groups(name: str, options: dict[str, Any], trials: list[Trial]) -> None:
    trial = trials[0]
    ours, theirs = twins(trial, "Linear", 3, 2)
    own, other = (
        getattr(library.optim, name)(
            [{"params": [layer.weight], "lr": 0.02}, {"params": layer.bias}], 0.05, **options
        )
        for library, layer in ((ws, ours), (torch, theirs))
    )
    step = own.compile_step(lambda x: ws.mean(ours(x) ** 2))
    for number in range(6):
        x = trial.array((4, 3))
        loss = step(x) if number else own.step(lambda x=x: ws.mean(ours(x) ** 2))
        other.zero_grad()
        expected = (theirs(torch.tensor(x)) ** 2).mean()
        expected.backward()
        other.step()
        assert_close(loss, expected, number)
        own.param_groups[1]["lr"] *= 0.5
        other.param_groups[1]["lr"] *= 0.5
    assert_close(ours.bias, theirs.bias, name)

    saved = own.state_dict()
    step(x)
    own.load_state_dict(saved)
    assert int(own.state_dict()["0.step"]) == 6
    with pytest.raises(ValueError, match="another optimizer"):
        own.load_state_dict({})


class Tied(ws.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = ws.nn.Embedding(4, 2)
        self.blocks = [ws.nn.Dropout(), ws.nn.ModuleDict({"norm": ws.nn.LayerNorm(2, bias=False)})]
        self.head = ws.nn.Linear(2, 4, bias=False)
        self.head.weight = self.tokens.weight
        self.register_buffer("mask", ws.ones(2), persistent=False)


def test_modules_name_their_members() -> None:
    model = Tied()
    assert [name for name, _ in model.named_parameters()] == [
        "tokens.weight",
        "blocks.1.norm.weight",
    ]
    assert list(model.state_dict()) == ["tokens.weight", "blocks.1.norm.weight", "head.weight"]
    assert [name for name, _ in model.named_buffers()] == ["mask"]
    assert not model.eval().blocks[0].training
    assert "(head): Linear(in_features=2, out_features=4)" in repr(model)

    clone = copy.deepcopy(model).to(ws.float16)
    assert clone.head.weight is clone.tokens.weight
    assert (clone.head.weight.dtype, model.head.weight.dtype) == (ws.float16, ws.float32)

    before = model.head.weight.tolist()
    state = {**ws.tree_map(ws.zeros_like, model.state_dict()), "blocks.1.norm.weight": ws.ones(3)}
    with pytest.raises(ValueError, match="has shape"):
        model.load_state_dict(state)
    assert model.head.weight.tolist() == before
    assert model.load_state_dict({"x": 1}, strict=False).unexpected_keys == ["x"]


def test_a_compiled_model_notices_its_mode_and_new_members(device: ws.Device) -> None:
    model = ws.nn.Sequential(ws.nn.Dropout(1.0))
    compiled = ws.compile(model)
    assert float(compiled(2.0)) == 0
    model.eval()
    assert float(compiled(2.0)) == 2
    model.append(ws.nn.Sigmoid())
    assert float(compiled(0.0)) == 0.5
    model.train()
    assert float(compiled(2.0)) == 0.5
