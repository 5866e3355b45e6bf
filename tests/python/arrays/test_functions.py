"""The less common activations, distances and losses against PyTorch, with their gradients."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pytest
import torch
import winesap as ws

from cases import Trial
from twins import assert_close, compare, twins

F = ws.nn.functional

ACTIVATIONS: dict[str, tuple[Any, ...]] = {
    "CELU": (0.7,),
    "SELU": (),
    "Mish": (),
    "LogSigmoid": (),
    "Softsign": (),
    "Hardtanh": (-2, 1),
    "ReLU6": (),
    "Hardsigmoid": (),
    "Hardswish": (),
    "Hardshrink": (1,),
    "Softshrink": (1,),
    "Tanhshrink": (),
    "Threshold": (1, -5),
    "GLU": (1,),
    "Softmin": (2,),
    "PReLU": (4,),
    "PixelShuffle": (2,),
    "PixelUnshuffle": (2,),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name: str, trials: list[Trial]) -> None:
    for trial in trials[:3]:
        inputs = trial.array((trial.between(1, 3), 4, 2, 6), low=-8, high=8)
        inputs.flat[:9] = -100, -3, -2, -1, 0, 1, 3, 6, 100
        compare(trial, *twins(trial, name, *ACTIVATIONS[name]), inputs)


def signs(trial: Trial, shape: tuple[int, ...]) -> Any:
    return trial.array(shape, "int64", 0, 1) * 2 - 1


def loss_case(trial: Trial, name: str) -> tuple[dict[str, Any], list[Any]]:
    shape = rows, _ = trial.between(2, 5), trial.between(2, 6)
    a, b, c = (trial.array(shape, low=-2, high=2) for _ in range(3))
    chances = [trial.array(shape, low=0.02, high=0.98) for _ in range(2)]
    spread = trial.array(trial.pick(shape, (rows, 1), (rows,)), low=0.1, high=2)
    logarithmic = trial.flag()
    cases: dict[str, tuple[dict[str, Any], list[Any]]] = {
        "SmoothL1Loss": ({"beta": trial.pick(0.0, 0.5, 2.0)}, [a, b]),
        "BCELoss": ({}, chances),
        "SoftMarginLoss": ({}, [a, signs(trial, shape)]),
        "KLDivLoss": ({"log_target": logarithmic}, [a, chances[0]]),
        "PoissonNLLLoss": ({"log_input": logarithmic, "full": trial.flag()}, [chances[0], abs(b)]),
        "GaussianNLLLoss": ({"full": trial.flag(), "eps": trial.pick(1e-6, 0.5)}, [a, b, spread]),
        "MarginRankingLoss": ({"margin": 0.5}, [a, b, signs(trial, shape)]),
        "HingeEmbeddingLoss": ({"margin": 0.5}, [a, signs(trial, shape)]),
        "CosineEmbeddingLoss": ({"margin": -0.2}, [a, b, signs(trial, (rows,))]),
        "TripletMarginLoss": ({"p": trial.pick(1, 2, 3), "swap": trial.flag()}, [a, b, c]),
    }
    return cases[name]


@pytest.mark.filterwarnings("ignore:reduction")
@pytest.mark.parametrize(
    "name",
    [
        "SmoothL1Loss",
        "BCELoss",
        "SoftMarginLoss",
        "KLDivLoss",
        "PoissonNLLLoss",
        "GaussianNLLLoss",
        "MarginRankingLoss",
        "HingeEmbeddingLoss",
        "CosineEmbeddingLoss",
        "TripletMarginLoss",
    ],
)
def test_losses(name: str, trials: list[Trial]) -> None:
    for trial in trials[:10]:
        options, inputs = loss_case(trial, name)
        reduction = trial.pick("none", "mean", "sum", "batchmean" if name == "KLDivLoss" else "sum")
        compare(trial, *twins(trial, name, reduction=reduction, **options), *inputs)


def test_distances(trials: list[Trial]) -> None:
    for trial in trials[:10]:
        a, b = trial.array((3, 5)), trial.array(trial.pick((3, 5), (1, 5)))
        p, dim = trial.pick(1.0, 2.0, 1.5, np.inf), trial.axis(2)
        compare(trial, *twins(trial, "CosineSimilarity", dim), a, b)
        compare(trial, *twins(trial, "PairwiseDistance", p, keepdim=trial.flag()), a, b)
        normalizers = (partial(x.nn.functional.normalize, p=p, dim=dim) for x in (ws, torch))
        compare(trial, *normalizers, a)


def test_the_edges_have_finite_gradients(trials: list[Trial]) -> None:
    trial = trials[0]
    certain = np.array([0, 1, 0, 1], "float32")
    labels = np.array([0, 0, 1, 1], "float32")
    theirs = torch.tensor(certain, requires_grad=True)
    expected = torch.nn.functional.binary_cross_entropy(theirs, torch.tensor(labels))
    loss, gradient = ws.value_and_grad(F.binary_cross_entropy)(certain, labels)
    assert_close(loss, expected, "loss")
    assert_close(gradient, torch.autograd.grad(expected, theirs)[0], "gradient")
    same = trial.array((2, 3))
    compare(trial, *twins(trial, "PairwiseDistance", eps=0), same, same)


def ctc_of_logits(library: Any, **options: Any) -> Any:
    functional = library.nn.functional
    return lambda x, *rest: functional.ctc_loss(functional.log_softmax(x, 2), *rest, **options)


def test_ctc(trials: list[Trial]) -> None:
    for trial in trials:
        time, batch, classes, longest = (trial.between(low, low + 4) for low in (3, 1, 2, 1))
        blank = trial.pick(0, classes - 1)
        targets = trial.array((batch, longest), "int64", 0, classes - 2) + (blank == 0)
        lengths = (
            trial.array((batch,), "int64", 1, time),
            trial.array((batch,), "int64", 0, longest),
        )
        options = {
            "blank": blank,
            "reduction": trial.pick("none", "mean", "sum"),
            "zero_infinity": True,
        }
        compare(
            trial,
            ctc_of_logits(ws, **options),
            ctc_of_logits(torch, **options),
            trial.array((time, batch, classes)),
            targets,
            *lengths,
        )


def test_ctc_reports_what_cannot_fit(device: ws.Device) -> None:
    scores, targets = ws.zeros((2, 1, 3)), ws.asarray([[1, 1]])
    assert float(F.ctc_loss(scores, targets, [2], [2])) == np.inf
    with pytest.raises(IndexError):
        float(F.ctc_loss(scores, targets, [3], [1]))


def test_channel_dropout(device: ws.Device) -> None:
    dropped = ws.nn.Dropout2d(0.25)(ws.ones((20, 50, 2, 3))).numpy()
    assert (dropped == dropped[..., :1, :1]).all()
    np.testing.assert_allclose(np.unique(dropped), [0, 4 / 3], 1e-6)
    assert abs((dropped == 0).mean() - 0.25) < 0.05


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling_and_norm_pooling(axes: int, trials: list[Trial]) -> None:
    for trial in trials[:8]:
        inputs = trial.array(
            (*trial.pick((), (2,)), 2, *[trial.between(4, 7) for _ in range(axes)])
        )
        window = trial.between(2, 3), trial.between(1, 3), trial.between(0, 1)
        pools = twins(trial, f"MaxPool{axes}d", *window, 1, True, trial.flag())
        ties = np.round(inputs)
        np.testing.assert_array_equal(
            pools[0](ws.asarray(ties))[1], pools[1](torch.tensor(ties))[1]
        )

        def there_and_back(library: Any, size: int = window[0]) -> Any:
            pool = getattr(library.nn, f"MaxPool{axes}d")(size, return_indices=True)
            return lambda x: getattr(library.nn, f"MaxUnpool{axes}d")(size)(
                *pool(x), x.shape[-axes:]
            )

        compare(trial, there_and_back(ws), there_and_back(torch), inputs)
        norm = twins(trial, f"LPPool{axes}d", trial.pick(1.5, 2), *window[:2], trial.flag())
        compare(trial, *norm, abs(inputs))


@pytest.mark.parametrize("kind", ["Zero", "Constant", "Reflection", "Replication", "Circular"])
def test_padding_layers(kind: str, trials: list[Trial]) -> None:
    for trial in trials[:6]:
        axes = trial.between(1, 3)
        padding = trial.pick(2, tuple(trial.between(0, 2) for _ in range(2 * axes)))
        pair = twins(trial, f"{kind}Pad{axes}d", padding, *([1.5] if kind == "Constant" else []))
        compare(trial, *pair, trial.array((2, 2, *[4] * axes)))
