"""Large results that a training loop holds are computed only if it uses them."""

import copy

import pytest
import torch
import winesap.torch  # noqa: F401
from torch import nn
from winesap.torch._device.tape import tape

pytestmark = [pytest.mark.usefixtures("torch_device"), pytest.mark.slow_on_gpu]
DEVICE = "winesap"
ROWS, WORDS = 2048, 8200
LOGITS_BYTES = 4 * ROWS * WORDS


class Trainee:
    def __init__(self, model, device):
        self.model, self.device = copy.deepcopy(model).to(device), device
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1.0)

    def step(self, words):
        words = words.to(self.device)
        self.optimizer.zero_grad()
        hidden = self.model[:2](words)
        logits = 5 * torch.tanh(self.model[2](hidden) / 5)
        nn.functional.cross_entropy(logits, words).backward()
        self.optimizer.step()
        return hidden.detach(), logits.detach()


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Embedding(WORDS, 4), nn.Tanh(), nn.Linear(4, WORDS))


def test_they_have_the_values_from_before_the_update(model):
    ours, theirs = Trainee(model, DEVICE), Trainee(model, "cpu")
    batches = torch.randint(WORDS, (2, ROWS))
    start = torch.winesap.memory_allocated()
    found = [ours.step(words) for words in batches]
    torch.winesap.synchronize()
    assert torch.winesap.memory_allocated() - start < LOGITS_BYTES

    expected = [theirs.step(words)[1] for words in batches]
    for hidden, _ in found:
        hidden.zero_()
    torch.testing.assert_close(found[0][1].cpu(), expected[0])
    found[1][1][:, 0] = expected[1][:, 0] = 9
    torch.testing.assert_close(found[1][1].cpu(), expected[1])


@pytest.mark.parametrize("uses", [False, True])
def test_a_tape_that_is_cut_between_backward_passes_makes_those_that_it_uses(
    model, monkeypatch, uses
):
    def accumulate(device):
        trainee, held = Trainee(model, device), []
        total = torch.zeros(()).to(device)
        for words in batches.to(device).unbind():
            held.append(trainee.model(words))
            nn.functional.cross_entropy(held[-1], words).backward()
            total += held[-1].detach().amax() if uses else 1
        trainee.optimizer.step()
        return [total, *(x.detach() for x in held)]

    monkeypatch.setattr(tape, "long_weight", 5)
    batches, start = torch.randint(WORDS, (3, ROWS)), torch.winesap.memory_allocated()
    found = accumulate(DEVICE)
    assert uses or torch.winesap.memory_allocated() - start < LOGITS_BYTES
    torch.testing.assert_close([x.cpu() for x in found[:3]], accumulate("cpu")[:3])


def test_those_of_a_bad_index_cannot_be_read(model):
    words = torch.full((ROWS,), WORDS)
    _, logits = Trainee(model, DEVICE).step(words)
    with pytest.raises(IndexError):
        torch.winesap.synchronize()
    with pytest.raises(IndexError):
        logits.sum().item()
