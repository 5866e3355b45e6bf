"""A training loop pays for one program, in its first step, and that step needs no extra memory."""

import copy

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from winesap.torch._device.calls import Call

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


@pytest.mark.slow_on_gpu
def test_data_a_cache_and_a_shuffle_stay_out_of_the_step_and_a_batch_stays_in():
    def train(where):
        weight, counts = torch.ones(8).to(where).requires_grad_(), []
        optimizer = torch.optim.SGD([weight], 0.01)
        data, cache = torch.arange(512.0).view(64, 8).to(where).sin(), None
        for step in range(9):
            if step % 4 == 0:
                data = data.flip(0)
            batch = data[torch.tensor([step, 60]).to(where)] * 0.5
            hidden = (batch * weight).tanh()
            cache = torch.arange(8.0, device=where).cos() if cache is None else cache
            optimizer.zero_grad()
            (hidden + cache).square().sum().backward()
            optimizer.step()
            counts.append(ws.compile_stats()["programs"])
        return weight.detach().cpu(), counts

    before = ws.compile_stats()["programs"]
    weight, counts = train(DEVICE)
    assert counts == [before + 1] * 9
    torch.testing.assert_close(weight, train("cpu")[0])


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("resumes", [False, True])
def test_a_loop_that_comes_before_any_update_is_soon_replayed(monkeypatch, resumes):
    model = nn.Sequential(*[nn.Linear(4, 4), nn.Tanh()] * 3).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    if resumes:
        for _ in range(3):
            model(torch.ones(2, 4).to(DEVICE)).cpu()
            model(torch.ones(2, 4).to(DEVICE)).sum().backward()
            optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())

    built, build = [], Call.run
    monkeypatch.setattr(Call, "run", lambda *given: built.append(1) or build(*given))
    for _ in range(12):
        built.clear()
        x = torch.randn(2, 4).to(DEVICE).sin()
        y = model(model(x))
        if not resumes:
            y.sum().backward()
        y.cpu()
    assert not built


@pytest.mark.slow_on_gpu
def test_a_reset_among_ops_of_its_kind_stays_out_of_the_step():
    weight, zero = torch.ones(3).to(DEVICE).requires_grad_(), torch.zeros(()).to(DEVICE)
    optimizer, total, counts = torch.optim.SGD([weight], 0.25), zero, []
    for step in range(8):
        optimizer.zero_grad()
        loss = weight.sum()
        logged = loss.detach().clone()
        total = (zero.clone() if step == 5 else total) + logged.clone()
        loss.backward()
        optimizer.step()
        counts.append(ws.compile_stats()["programs"])
    assert counts[-1] == counts[4]
    assert total.item() == -0.75 - 1.5 - 2.25


def test_calls_that_differ_in_little_share_no_graph(monkeypatch):
    def run(a, b):
        made = [a * factor for factor in (0.0, -0.0, 2.0, 0.0, float("nan"))]
        made += [a[start : start + 2] + 1 for start in (0, 1, 2, 1)]
        for aliases in (False, True, False, True):
            first, second = [a.clone()], [b.clone(), b.clone()]
            torch._foreach_add_(second, [first[0], second[0] if aliases else first[0]])
            made += second
        return made + [x.sum(0) for x in (a, b, a[:3], b.half(), a)]

    built, build = [], Call.run
    monkeypatch.setattr(Call, "run", lambda *given: built.append(1) or build(*given))
    counts = []
    for length in (7, 7, 9, 12):
        a, b = torch.randint(1, 9, (2, length)).float()
        actual = [x.cpu() for x in run(a.to(DEVICE), b.to(DEVICE))]
        expected = run(a, b)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
        assert actual[1].signbit().all()
        assert not actual[3].signbit().any()
        counts.append(len(built))
    # Only the first tape has run uncompiled, with a graph for each call.
    assert 0 < counts[1] - counts[0] < counts[0]


def test_the_copies_of_a_graph_draw_and_check_apart():
    table, good = torch.ones(3, 64, device=DEVICE), torch.tensor([2]).to(DEVICE)
    for index in (0, 1, 3):
        indices = [good, good, torch.tensor([index]).to(DEVICE), good]
        rows = [nn.functional.dropout(nn.functional.embedding(x, table) * 2 + 1) for x in indices]
        assert len({tuple(rows[place][0].tolist()) for place in (0, 1, 3)}) == 3
    with pytest.raises(IndexError):
        rows[2].cpu()
