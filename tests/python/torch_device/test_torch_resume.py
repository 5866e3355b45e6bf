"""A run that saves the usual things goes on bit for bit, in a new process too."""

import copy
import gc
import io
import subprocess
import sys
import warnings

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch._compile import resume as compile_resume
from winesap.torch._device.tape import tape

from processes import run_alone

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
STEPS = 7
KINDS = (
    *("fixed", "varying", "read early", "scaled", "skipped"),
    *("data before", "data after", "data read", "data shuffled", "data whole"),
)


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


def prepare_data(rows, reads):
    """With enough ops to be compiled if it came again, and a sum whose order a program chooses."""
    raw = torch.randn(rows, 24, generator=torch.Generator().manual_seed(1)).to(DEVICE)
    for _ in range(3):
        raw = ((raw - raw.mean(0)) / raw.std(0) * 0.7).sinh()
    assert not reads or raw.abs().max().item() > 0
    return raw


class Run:
    def __init__(self, kind):
        torch.manual_seed(0)
        self.kind, self.model = kind, Tagger(caches=kind != "varying").to(DEVICE)
        self.average = copy.deepcopy(self.model)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 0.03)
        # The rate is a constant of the first program, and data from the third step on.
        self.schedule = torch.optim.lr_scheduler.StepLR(self.optimizer, 2, 0.7)
        # The larger scale overflows, so that the first steps are skipped.
        scale = 2.0**127 if kind == "skipped" else 8.0
        self.scaler = torch.amp.GradScaler(DEVICE, scale, enabled=kind in ("scaled", "skipped"))
        self.data = prepare_data(2048, False) if kind == "data before" else None
        self.order = None

    def parts(self):
        return self.model, self.average, self.optimizer, self.schedule, self.scaler

    def save(self):
        file = io.BytesIO()
        torch.save([[x.state_dict() for x in self.parts()], torch.winesap.get_rng_state()], file)
        return file.getvalue()

    def load(self, saved, where=None):
        states, random_state = torch.load(io.BytesIO(saved), where, weights_only=True)
        for part, state in reversed(list(zip(self.parts(), states, strict=True))):
            part.load_state_dict(dict(state))
        torch.winesap.set_rng_state(random_state)
        return self

    def batch(self, number, length):
        if "data" not in self.kind:
            draws = torch.Generator().manual_seed(number)
            return torch.randn(3, length, 24, generator=draws).to(DEVICE)
        if self.data is None:
            self.data = prepare_data(2048, reads=self.kind == "data read")
        if self.kind == "data whole":
            return self.data.view(32, 64, 24)
        if self.kind != "data shuffled":
            return self.data[number : number + 3 * length].view(3, length, 24) * 0.9
        start = number % 4 * 192
        if start == 0 or self.order is None:
            self.order = torch.arange(2048, device=DEVICE).mul(number // 4 * 2 + 3).remainder(2048)
        return self.data[self.order[start : start + 3 * length]].view(3, length, 24)

    def step(self, number):
        length = 64 if self.kind in ("fixed", "data whole") else 64 - number * 7 % 23
        x = self.batch(number, length)
        mask = torch.arange(length) < torch.linspace(20, length, len(x))[:, None]
        self.optimizer.zero_grad()
        loss = self.model(x, mask.to(DEVICE)).square().mean()
        if self.kind == "read early":
            assert loss.item() > 0
        self.scaler.scale(loss * 5 if self.kind == "skipped" else loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Detected call of `lr_scheduler")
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
        last_step = [history for history in histories if history[5]][-1]
        both = [*self.model.parameters(), *self.average.parameters()]
        return [x.tolist() for x in both], last_step


def forget_all():
    """Leaves what a new process has."""
    tape.reset()
    torch.compiler.reset()
    gc.collect()


def resume_each(path):
    """In a process of its own."""
    for kind, first, saved, expected in torch.load(path):
        for where in (None, "cpu", DEVICE) if kind == "fixed" else (None,):
            tape.reset()
            run = Run(kind).load(saved, where)
            assert run.train(first).outcome() == expected, (kind, first, where)


def cases_of(kind):
    expected = Run(kind).train(0).outcome()
    tape.reset()
    run, done, cases = Run(kind), 0, []
    # Data that each step reads whole looks like a batch, until a second step has shown otherwise.
    for first in (2, 4) if kind == "data whole" else (1, 2, 4):
        cases.append((kind, first, run.train(done, first).save(), expected))
        done = first
    assert run.train(done).outcome() == expected, "saving has changed the run"
    tape.reset()
    return cases


def test_a_run_resumes_bit_for_bit_in_a_new_process(device, tmp_path):
    # A GPU's driver takes seconds to compile each kind's kernels.
    kinds = KINDS if device.kind == "cpu" else ("data read",)
    torch.save([case for kind in kinds for case in cases_of(kind)], tmp_path / "cases.pt")
    run_alone(resume_each, device, str(tmp_path / "cases.pt"))


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("kind", ["scaled", "data after", "data read"])
def test_a_run_may_be_resumed_after_each_step(kind):
    expected = Run(kind).train(0).outcome()
    tape.reset()
    run = Run(kind).train(0, 1)
    for number in range(1, STEPS):
        saved = run.save()
        tape.reset()
        run = Run(kind).load(saved).train(number, number + 1)
    assert run.outcome() == expected


@pytest.mark.slow_on_gpu
def test_a_resumed_process_prepares_its_data_as_the_first_did():
    def programs_for_data():
        before = ws.compile_stats()["programs"]
        prepare_data(64, reads=True)
        return ws.compile_stats()["programs"] - before

    run = Run("fixed")
    for number in range(3):
        assert programs_for_data() == 0
        saved = run.train(number, number + 1).save()
        tape.reset()
        run = Run("fixed").load(saved)
    assert [programs_for_data() for _ in range(3)] == [0, 1, 0]


@pytest.mark.slow_on_gpu
def test_data_that_is_prepared_in_place_comes_for_the_first_time_in_each_process():
    saved = None
    for number in range(3):
        tape.reset()
        run = Run("data after").load(saved) if saved else Run("data after")
        torch.winesap.synchronize()
        run.data = torch.ones(2048, 24).to(DEVICE)
        for _ in range(8):
            run.data.mul_(0.7).sinh_()
        run.step(number)
        (histories, *_), *_ = tape.save_history()
        assert [runs for _, runs, _, _, _, outline, *_ in histories if len(outline) == 16] == [1]
        saved = run.save()


def train_compiled(place, first, end, saved=None):
    """Gives the outcome, and the state."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 8), nn.Tanh()).to(place)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    if saved is not None:
        states = torch.load(io.BytesIO(saved), weights_only=True)
        model.load_state_dict(states[0])
        optimizer.load_state_dict(states[1])
    loss_of = torch.compile(lambda x: model(x).square().sum() / len(x), backend="winesap")
    for number in range(first, end):
        x = torch.randn(250 - 17 * number, 8, generator=torch.Generator().manual_seed(number))
        optimizer.zero_grad()
        loss_of(x.to(place)).backward()
        optimizer.step()
    file = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    # The static graph of the first step has run once, and a resumed process never makes it.
    jits = [x.save() for x in compile_resume._jits.values()] + [tape.save_history()]
    runs = sorted(one[:2] for (histories, *_), *_ in jits for one in histories if one[1] > 1)
    return ([x.tolist() for x in model.parameters()], runs), file.getvalue()


def resume_compiled(path):
    """In a process of its own."""
    for place, saved, expected in torch.load(path):
        forget_all()
        assert train_compiled(place, 3, 5, saved)[0] == expected, place


@pytest.mark.slow_on_gpu
def test_a_compiled_run_whose_sizes_vary_resumes_bit_for_bit(device, tmp_path):
    cases = []
    for place, programs in (("cpu", 2), (DEVICE, 1)):
        forget_all()
        expected, _ = train_compiled(place, 0, 5)
        assert [count for _, count in expected[1]] == [4] * programs
        saved = None
        for first, end in ((0, 1), (1, 3)):
            forget_all()
            _, saved = train_compiled(place, first, end, saved)
        cases.append((place, saved, expected))
    torch.save(cases, tmp_path / "cases.pt")
    run_alone(resume_compiled, device, str(tmp_path / "cases.pt"))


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
    forget_all()
    run = Run("fixed")
    assert not hasattr(run.optimizer.state_dict(), "winesap_history")
    state = run.train(0, 1).optimizer.state_dict()
    assert list(state) == ["state", "param_groups"]
    run.optimizer.load_state_dict({**state, "state": dict(state["state"])})
    run.optimizer.load_state_dict(state)
    for damaged in (state.winesap_history[:-9], "text", 3):
        state.winesap_history = damaged
        with pytest.raises(ValueError, match="'winesap_history' is damaged"):
            run.optimizer.load_state_dict(state)


@pytest.mark.slow_on_gpu
def test_a_model_that_has_moved_to_the_cpu_is_saved_with_its_history():
    expected = Run("varying").train(0).outcome()
    tape.reset()
    run = Run("varying").train(0, 3)
    run.model.cpu()
    saved = run.save()
    tape.reset()
    assert Run("varying").load(saved).train(3).outcome() == expected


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
