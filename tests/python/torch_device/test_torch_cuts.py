"""What a read runs and waits for, and where a tape is cut."""

import random

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from winesap.torch._device.tape import tape

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


def programs():
    return ws.compile_stats()["programs"]


def launches(device, work):
    """What `work` gives, and how many launches it has started on the device."""
    with ws.profile() as profile:
        result = work()
    return result, sum(x.launches for x in profile.kernels if x.device == device)


def test_a_check_of_a_mask_leaves_the_step_whole(device):
    layer = nn.Linear(4, 4).to(DEVICE)
    optimizer = torch.optim.SGD(layer.parameters(), 0.1)
    x, mask = torch.ones(2, 4).to(DEVICE), torch.tensor([[1, 1, 1, 0]] * 2).to(DEVICE)

    def step(checks):
        optimizer.zero_grad()
        hidden = layer(x).tanh()
        assert not (checks and mask.bool().all())
        (hidden * mask).sum().backward()
        optimizer.step()

    step(checks=False)
    before = programs()
    step(checks=True)
    assert programs() == before


def test_checks_of_uploaded_tensors_need_no_gpu(device):
    if device.kind == "cpu":
        pytest.skip("the host is the device")
    masks = torch.ones(16, 2, 8, dtype=torch.int64)
    masks[3, 1, 5:] = 0
    masks, tokens = masks.to(DEVICE), torch.tensor([[4.0, 0.0]]).to(DEVICE)

    def checks():
        found = [bool(masks[row].bool().all()) for row in range(5)]
        made = torch.ones(2, device=DEVICE).bool() & (tokens != 0)
        return found, made.tolist(), masks[3].T[-1].tolist(), masks.sum().item()

    expected = [True, True, True, False, True], [[True, False]], [1, 0], 253
    assert launches(device, checks) == (expected, 0)


def test_a_bad_index_in_a_check_is_raised_at_each_read():
    values, rows = torch.arange(4).to(DEVICE), torch.tensor([1, 7]).to(DEVICE)
    picked = values[rows]
    for result in (picked, picked, picked + 1):
        with pytest.raises(IndexError):
            result.tolist()
    assert values[rows[:1]].tolist() == [1]


def test_a_copy_on_the_host_is_not_read_after_a_write():
    counts = torch.tensor([1, 2]).to(DEVICE)
    alias, before = counts[1:], counts.clone()
    counts += (torch.ones(2, device=DEVICE).exp() * 2).long()
    assert (alias.item(), counts.tolist(), before.tolist()) == (7, [6, 7], [1, 2])


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("seed", range(6))
def test_random_reads_among_writes_follow_the_cpu(seed):
    def run(where):
        draw, seen = random.Random(seed), []
        whole = [torch.arange(4).to(where) + i for i in range(3)]
        real = [torch.arange(4.0).to(where) - i for i in range(3)]
        for _ in range(60):
            pool = draw.choice([whole, real])
            a, b, c = (draw.randrange(3) for _ in range(3))
            match draw.randrange(7):
                case 0:
                    pool[a] = (pool[b] + pool[c]) % 17
                case 1:
                    pool[a].add_(1)
                case 2:
                    pool[a][1:3] = pool[b][:2] * 2 % 13
                case 3:
                    real[a].sub_(whole[b])
                case 4:
                    whole[a] = whole[b] + (real[c] > 0)
                case 5:
                    seen.append(pool[a].sum().item())
                case _:
                    seen.append(whole[a].tolist())
        return seen, [x.tolist() for x in whole + real]

    assert run(DEVICE) == run("cpu")


@pytest.mark.parametrize("reads_mask", [False, True])
def test_an_evaluation_that_reads_no_result_replays_one_program(reads_mask, device):
    weight, results, started = torch.full([4], 0.5).to(DEVICE), [], []

    def evaluate():
        x = torch.ones(1 if reads_mask else 256, 4).to(DEVICE)
        assert not reads_mask or (x != 0).all()
        for _ in range(40):
            x = x * weight + 1
        results.append(x)

    with torch.no_grad():
        for _ in range(5):
            started.append(launches(device, evaluate)[1])
    assert min(started[1:]) > 0
    assert torch.equal(torch.cat(results).cpu(), torch.full([len(results[0]) * 5, 4], 2.0))


def test_a_long_step_is_one_program_and_gathered_gradients_are_cut_between(monkeypatch):
    monkeypatch.setattr(tape, "long_weight", 10)

    def train(where, parts):
        weight = torch.ones(3).to(where).requires_grad_()
        optimizer = torch.optim.SGD([weight], 0.01)
        for _ in range(3):
            optimizer.zero_grad()
            for _ in range(parts):
                (weight.sin() * weight.cos() * weight.tanh()).sum().backward()
            optimizer.step()
        return weight.detach().cpu()

    for parts, count in ((1, 1), (5, 3)):
        before = programs()
        torch.testing.assert_close(train(DEVICE, parts), train("cpu", parts))
        assert programs() - before == count


def test_gathered_gradients_with_a_running_loss_and_an_average_of_the_weights(monkeypatch):
    monkeypatch.setattr(tape, "long_weight", 10)

    def train(where):
        weight = torch.ones(3).to(where).requires_grad_()
        average, total = weight.detach().clone(), torch.zeros(()).to(where)
        optimizer = torch.optim.SGD([weight], 0.01)
        for _ in range(3):
            for _ in range(3):
                loss = (weight.sin() * weight.cos() * weight.tanh()).sum()
                loss.backward()
                total += loss.detach()
            optimizer.step()
            optimizer.zero_grad()
            average.lerp_(weight.detach(), 0.1)
        return average.cpu(), total.cpu()

    torch.testing.assert_close(train(DEVICE), train("cpu"))


def test_a_growing_length_is_served_by_one_program_for_several_octaves():
    def decode(where):
        cache, counts = torch.ones(18, 4).to(where), []
        for _ in range(120):
            token = cache.mean(0, keepdim=True)
            for _ in range(6):
                token = token.sin() + 0.5
            cache = torch.cat([cache, token])
            assert token.sum().item() > 0
            counts.append(programs())
        return cache.cpu(), counts

    with torch.no_grad():
        cache, counts = decode(DEVICE)
        torch.testing.assert_close(cache, decode("cpu")[0])
    assert counts[-1] == counts[1]


def tagger_loop(where, labels_of, read):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(8, 4), nn.Linear(4, 3)).to(where)
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    tokens, results = torch.arange(8).to(where), []
    for step in range(7):
        optimizer.zero_grad()
        labels = labels_of(step).to(where)
        scores = model(tokens)
        loss = nn.functional.cross_entropy(scores, labels)
        loss.backward()
        optimizer.step()
        results.append(read(step, loss.detach(), scores.detach(), labels))
    return results


def test_a_loop_reads_its_loss_and_its_hits_from_the_middle_of_each_step(device):
    started = []

    def read(step, loss, scores, labels):
        hits, count = launches(device, lambda: (scores.argmax(1) == labels).sum().item())
        started.append(count)
        return loss.item(), hits

    actual, expected = (
        tagger_loop(where, lambda step: (torch.arange(8) + step // 5) % 3, read)
        for where in (DEVICE, "cpu")
    )
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    # The scores have come early, so the host counts the hits.
    assert device.kind == "cpu" or started[1:7] == [0] * 6


@pytest.mark.parametrize("lag", [0, 1])
def test_a_loss_that_is_read_early_still_raises_for_a_bad_label(lag):
    losses = []

    def read(step, loss, scores, labels):
        losses.append(loss)
        try:
            return losses[max(step - lag, 0)].item() > 0
        except IndexError:
            return None

    results = tagger_loop(DEVICE, lambda step: torch.full([8], 9 if step == 3 else 1), read)
    assert results == [None if step == 3 + lag else True for step in range(7)]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64", "uint8", "bool", "int16"])
def test_small_transfers_keep_values_types_and_strides(dtype):
    whole = torch.arange(24).remainder(5).view(2, 3, 4).to(getattr(torch, dtype))
    for x in (whole, whole[1], whole[1, 2, 3], whole.permute(2, 0, 1), whole[:, :1], whole[:0]):
        back = x.to(DEVICE).cpu()
        torch.testing.assert_close(back, x.clone(), check_stride=x.numel() > 8)
        back.resize_(100)
    there = whole.to(DEVICE)
    assert torch.equal(there[1].cpu(), whole[1])
    number, expected = there[1, 0, 2].item(), whole[1, 0, 2].item()
    assert (number, type(number)) == (expected, type(expected))
    assert torch.equal(there.to("cpu", torch.float32), whole.float())


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("count", [0, 1, 5, 80])
def test_isin_follows_the_cpu(count):
    x, members = torch.arange(12).view(3, 4), torch.arange(count) * 3
    for invert in (False, True):
        found = torch.isin(x.to(DEVICE), members.to(DEVICE), invert=invert)
        assert torch.equal(found.cpu(), torch.isin(x, members, invert=invert))


def test_exact_work_may_come_between_a_read_of_the_gradients_and_the_update():
    weight = nn.Parameter(torch.ones(3).to(DEVICE))
    optimizer, count = torch.optim.SGD([weight], 0.25), torch.zeros(3).long().to(DEVICE)
    for step in range(3):
        optimizer.zero_grad()
        weight.square().sum().backward()
        assert weight.grad.tolist() == [2 * 0.5**step] * 3
        count += 1
        optimizer.step()
    assert (weight.tolist(), count.tolist()) == ([0.125] * 3, [3] * 3)
