"""A training loop pays for one program, in its first step, and that step needs no extra memory."""

import copy

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.RMSprop, torch.optim.SGD])
def test_the_first_step_is_the_program_of_all(kind):
    torch.manual_seed(0)
    reference = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh())
    model, x = copy.deepcopy(reference).to(DEVICE), torch.randn(64, 8)
    runs = [(model, x.to(DEVICE)), (reference, x)]
    optimizers = [kind(each.parameters(), 1e-3) for each, _ in runs]
    before, programs, peaks = ws.compile_stats()["programs"], [], []
    for _ in range(3):
        torch.winesap.reset_peak_memory_stats()
        for (each, batch), optimizer in zip(runs, optimizers, strict=True):
            optimizer.zero_grad()
            each(batch).square().mean().backward()
            optimizer.step()
        programs.append(ws.compile_stats()["programs"] - before)
        peaks.append(torch.winesap.max_memory_allocated())
    assert programs == [1, 1, 1]
    assert peaks[0] <= peaks[2]
    torch.testing.assert_close(model.state_dict(), reference.state_dict(), check_device=False)
