"""A run that saves the usual things goes on bit for bit, in a new process too."""

import copy
import io
import subprocess
import sys

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch._device.tape import tape

from processes import run_alone

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
STEPS = 7


class Tagger(nn.Module):
    """It checks its mask and fills a cache on first use, as the models of libraries do."""

    def __init__(self, caches):
        super().__init__()
        self.inner, self.outer = nn.Linear(24, 16), nn.Linear(16, 4)
        self.positions = None if caches else 0.5

    def forward(self, x, mask):
        hidden = functional.dropout(self.inner(x).tanh(), 0.25)
        if self.positions is None:
            self.positions = torch.arange(16.0, device=x.device).sin()
        hidden = hidden + self.positions
        return self.outer(hidden if mask.all() else hidden * mask[..., None])


class Run:
    def __init__(self, kind):
        torch.manual_seed(0)
        self.kind, self.model = kind, Tagger(caches=kind != "varying").to(DEVICE)
        self.average = copy.deepcopy(self.model)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 0.03)
        # The rate is a constant of the first program, and data from the third step on.
        self.schedule = torch.optim.lr_scheduler.StepLR(self.optimizer, 2, 0.7)
        self.scaler = torch.amp.GradScaler(DEVICE, 8.0, enabled=kind == "scaled")

    def parts(self):
        return self.model, self.average, self.optimizer, self.schedule, self.scaler

    def save(self):
        file = io.BytesIO()
        torch.save([[x.state_dict() for x in self.parts()], torch.winesap.get_rng_state()], file)
        return file.getvalue()

    def load(self, saved, where=None):
        states, random_state = torch.load(io.BytesIO(saved), where, weights_only=True)
        for part, state in reversed(list(zip(self.parts(), states, strict=True))):
            part.load_state_dict(state)
        torch.winesap.set_rng_state(random_state)

    def step(self, number):
        length = 64 if self.kind == "fixed" else 64 - number * 7 % 23
        x = torch.randn(3, length, 24, generator=torch.Generator().manual_seed(number))
        mask = torch.arange(length) < torch.tensor([[length], [20], [30]])
        self.optimizer.zero_grad()
        loss = self.model(x.to(DEVICE), mask.to(DEVICE)).square().mean()
        if self.kind == "read early":
            assert loss.item() > 0
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.schedule.step()
        with torch.no_grad():
            for mean, now in zip(self.average.parameters(), self.model.parameters(), strict=True):
                mean.lerp_(now, 0.25)

    def train(self, first, end=STEPS):
        for number in range(first, end):
            self.step(number)
        return self

    def outcome(self):
        """The weights, and the last step's history, which shows a slip that small sums may not."""
        (histories, *_), *_ = tape.save_history()
        last_step = [history for history in histories if history[-1]][-1]
        both = [*self.model.parameters(), *self.average.parameters()]
        return [x.tolist() for x in both], last_step


def resume_each(path):
    """In a process of its own."""
    for kind, first, saved, expected in torch.load(path):
        for where in (None, "cpu", DEVICE) if kind == "fixed" else (None,):
            tape.reset()
            run = Run(kind)
            run.load(saved, where)
            assert run.train(first).outcome() == expected, (kind, first, where)


def cases_of(kind):
    expected = Run(kind).train(0).outcome()
    tape.reset()
    run, done, cases = Run(kind), 0, []
    for first in (1 if kind == "varying" else 2, 4):
        cases.append((kind, first, run.train(done, first).save(), expected))
        done = first
    assert run.train(done).outcome() == expected, "saving has changed the run"
    tape.reset()
    return cases


def test_a_run_resumes_bit_for_bit_in_a_new_process(device, tmp_path):
    # A GPU's driver takes seconds to compile each kind's kernels.
    kinds = ("fixed", "varying", "read early", "scaled") if device.kind == "cpu" else ("varying",)
    torch.save([case for kind in kinds for case in cases_of(kind)], tmp_path / "cases.pt")
    run_alone(resume_each, device, str(tmp_path / "cases.pt"))


@pytest.mark.slow_on_gpu
def test_going_back_to_a_state_repeats_the_run_with_the_programs_that_there_are():
    run = Run("varying").train(0, 1)
    saved, counts = run.save(), []
    expected = run.train(1).outcome()
    for _ in range(3):
        run.load(saved)
        assert run.train(1).outcome() == expected
        counts.append(ws.compile_stats()["programs"])
    assert counts[-1] == counts[-2]


@pytest.mark.slow_on_gpu
def test_the_history_is_optional_and_a_damaged_one_is_named():
    run = Run("fixed")
    assert not hasattr(run.optimizer.state_dict(), "winesap_history")
    state = run.train(0, 1).optimizer.state_dict()
    assert list(state) == ["state", "param_groups"]
    run.optimizer.load_state_dict(dict(state))
    run.optimizer.load_state_dict(state)
    for damaged in (state.winesap_history[:-9], "text", 3):
        state.winesap_history = damaged
        with pytest.raises(ValueError, match="'winesap_history' is damaged"):
            run.optimizer.load_state_dict(state)


def test_a_count_that_another_optimizer_keeps_on_the_device_stays_there():
    class Averaging(torch.optim.Optimizer):
        @torch.no_grad()
        def step(self):
            for weight in self.param_groups[0]["params"]:
                count = self.state[weight].setdefault("step", torch.zeros(1, device=DEVICE))
                weight -= weight.grad / count.add_(1)

    weight = torch.ones(3, device=DEVICE, requires_grad=True)
    optimizer = Averaging([weight], {})
    weight.sum().backward()
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    optimizer.step()
    assert weight.tolist() == [-0.5] * 3


@pytest.mark.slow_on_gpu
def test_plain_pytorch_loads_the_state(tmp_path):
    weight = torch.ones(3, device=DEVICE, requires_grad=True)
    optimizer = torch.optim.Adam([weight])
    weight.sum().backward()
    optimizer.step()
    torch.save(optimizer.state_dict(), tmp_path / "adam.pt")
    code = """
import sys, torch
optimizer = torch.optim.Adam([torch.ones(3, requires_grad=True)])
state = torch.load(sys.argv[1], map_location="cpu", weights_only=True)
optimizer.load_state_dict(state)
assert state.winesap_history and "winesap" not in sys.modules
assert optimizer.state_dict()["state"][0]["step"] == 1
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "adam.pt"], check=True)
