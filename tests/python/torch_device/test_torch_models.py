"""Whole models track PyTorch's CPU by every route, with no fallback.

Two correct runs drift apart, so each step starts from the reference's weights and optimizer state.
"""

import copy
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
import winesap.torch
from torch import nn
from torch.nn import functional
from torch.optim import SGD, Adam

from conftest import device_ids

pytestmark = pytest.mark.usefixtures("torch_device")
ROOT = Path(__file__).resolve().parents[3]
STEPS = 10
# Where the tensors are, and whether the model is compiled.
ROUTES = {"device": ("winesap", False), "compile": ("cpu", True), "both": ("winesap", True)}


class Classifier(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, x, labels):
        return functional.cross_entropy(self.body(x).flatten(0, -2), labels.flatten())


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.tags = nn.Embedding(50, 12), nn.Linear(16, 5)
        self.lstm = nn.LSTM(12, 16, batch_first=True)

    def forward(self, words):
        return self.tags(self.lstm(self.words(words))[0])


class PretrainedLoss(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens, mask, labels):
        return self.model(input_ids=tokens, attention_mask=mask, labels=labels).loss


def linear():
    return Classifier(nn.Linear(1000, 100)), lambda: (torch.randn(8, 1000), torch.randint(100, [8]))


def resnet18():
    sys.path.append(str(ROOT / "bench"))
    layers = runpy.run_path(str(ROOT / "bench/torch_peer.py"))["resnet18_layers"]()
    model = Classifier(nn.Sequential(*layers))
    # In a batch of 4, one ReLU that rounds the other way moves the gradient by 0.7%, as it does
    # between PyTorch's own float32 and float64.
    return model, lambda: (torch.rand(16, 3, 32, 32), torch.randint(10, [16]))


def lstm():
    return Classifier(Tagger()), lambda: (torch.randint(50, [3, 4]), torch.randint(5, [3, 4]))


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    model = Classifier(nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Linear(16, 5)))
    return model, lambda: (torch.randn(3, 7, 16), torch.randint(5, [3, 7]))


def padded_tokens():
    return torch.randint(1000, 20000, [2, 12]), (
        torch.arange(12) < torch.tensor([[12], [9]])
    ).long()


def distilgpt2():
    from transformers import AutoModelForCausalLM

    rates = dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), 0.0)
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False, **rates)
    # Left to guess this, transformers logs a warning, which breaks the graph.
    model.loss_type = "ForCausalLM"

    def batch():
        tokens, mask = padded_tokens()
        return tokens, mask, tokens.masked_fill(mask == 0, -100)

    return PretrainedLoss(model).train(), batch


def minilm():
    from transformers import AutoModelForSequenceClassification

    rates = dict.fromkeys(("attention_probs_dropout_prob", "hidden_dropout_prob"), 0.0)
    model = AutoModelForSequenceClassification.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", num_labels=3, **rates
    )
    return PretrainedLoss(model).train(), lambda: (*padded_tokens(), torch.randint(3, [2]))


class Run:
    def __init__(self, model, rule, device="cpu", compiled=False):
        self.model, self.device = copy.deepcopy(model).to(device), device
        self.optimizer = rule(self.model.parameters())
        self.loss = self.model
        if compiled:
            self.loss = torch.compile(self.model, backend="winesap", fullgraph=True)

    def follow(self, leader):
        self.model.load_state_dict(leader.model.state_dict())
        self.optimizer.load_state_dict(copy.deepcopy(leader.optimizer.state_dict()))

    def step(self, batch):
        """The loss, the gradients and the updates."""
        parameters = list(self.model.parameters())
        before = [x.detach().to("cpu", copy=True) for x in parameters]
        self.optimizer.zero_grad()
        loss = self.loss(*(x.to(self.device) for x in batch))
        loss.backward()
        self.optimizer.step()
        updates = [
            old.sub_(new.detach().cpu()) for old, new in zip(before, parameters, strict=True)
        ]
        return loss.item(), [x.grad.cpu() for x in parameters], updates


def relative_gap(actual, expected):
    gaps = torch.stack([torch.dist(a, b) for a, b in zip(actual, expected, strict=True)])
    return (gaps.norm() / torch.stack([x.norm() for x in expected]).norm()).item()


CASES = [
    *((device, linear) for device in device_ids()),
    *(
        pytest.param(device, make, marks=pytest.mark.slow_on_gpu)
        for device in device_ids()
        for make in (lstm, transformer)
    ),
    *(
        pytest.param(winesap.device().id, make, marks=pytest.mark.slow)
        for make in (resnet18, distilgpt2, minilm)
    ),
]


@pytest.mark.parametrize(("device", "make"), CASES, indirect=["device"])
@torch._dynamo.config.patch(allow_rnn=True)
def test_every_route_tracks_the_cpu(make):
    torch.manual_seed(0)
    model, next_batch = make()
    # Adam's first update is the gradient's sign. One ReLU that rounds the other way changes 4% of
    # it in a ResNet, even between two layouts of PyTorch's own.
    rule = partial(SGD, lr=0.01, momentum=0.9) if make is resnet18 else partial(Adam, lr=1e-4)
    reference = Run(model, rule)
    runs = {name: Run(model, rule, *route) for name, route in ROUTES.items()}
    worst = dict.fromkeys(runs, torch.zeros(3))
    for _ in range(STEPS):
        batch = next_batch()
        for run in runs.values():
            run.follow(reference)
        loss, *expected = reference.step(batch)
        for name, run in runs.items():
            own_loss, *actual = run.step(batch)
            gaps = [abs(own_loss / loss - 1), *map(relative_gap, actual, expected)]
            worst[name] = torch.maximum(worst[name], torch.tensor(gaps))
    print(make.__name__, "worst gaps of the loss, the gradient and the update:", worst)
    for name, gaps in worst.items():
        assert (gaps < torch.tensor([1e-4, 1e-2, 1e-2])).all(), name
