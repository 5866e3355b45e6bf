"""What an optimizer does with names, unused parameters, changed options and moved models."""

from __future__ import annotations

import contextlib
import copy

import numpy as np
import pytest
import torch
import winesap as ws
from winesap import nn
from winesap.errors import UsageError
from winesap.optim import lr_scheduler

from twins import assert_close, twins


def two_layers():
    return nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))


def gradients_of(model):
    return nn.value_and_grad(model, lambda: ws.sum(model(ws.ones((1, 2))) ** 2))()[1]


def values_of(model):
    return {name: value.tolist() for name, value in model.state_dict().items()}


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda model, found: found,
        lambda model, found: dict(reversed(found.items())),
        lambda model, found: copy.deepcopy(found),
        lambda model, found: {x: found[name] for name, x in model.named_parameters()},
    ],
    ids=["as given", "reordered", "copied", "by parameter"],
)
def test_gradients_go_by_name(rewrite, device):
    model = two_layers()
    before, found = model.state_dict(), gradients_of(model)
    groups = [{"params": model[1].parameters()}, {"params": [model[0].bias]}]
    ws.optim.SGD(groups, lr=1).step(rewrite(model, found))
    for name, value in model.state_dict().items():
        expected = before[name] if name == "0.weight" else before[name] - found[name]
        np.testing.assert_allclose(value, expected, atol=1e-6)


def test_names_that_mean_no_one_parameter_are_refused():
    first, second, other = two_layers(), two_layers(), two_layers()
    optimizer = ws.optim.SGD([*first.parameters(), *second.parameters()], lr=1)
    before = values_of(first), values_of(second)
    with pytest.raises(UsageError, match="several of its models"):
        optimizer.step(dict(gradients_of(second)))
    with pytest.raises(UsageError, match=r"no model .* has the names \['0.wait'\]"):
        optimizer.step({"0.wait": ws.ones((2, 2))})
    with pytest.raises(UsageError, match="none of the gradients"):
        optimizer.step(gradients_of(other))
    assert (values_of(first), values_of(second)) == before
    optimizer.step(gradients_of(second))
    assert values_of(first) == before[0]
    assert values_of(second) != before[1]


def test_an_optimizer_takes_names_of_the_users_own():
    named = {"a": nn.Parameter(ws.zeros(())), "b": nn.Parameter(ws.zeros(()))}
    ws.optim.SGD(named.items(), lr=1).step({"b": ws.asarray(2.0), "a": ws.asarray(1.0)})
    assert [float(x) for x in named.values()] == [-1, -2]


def test_an_unused_parameter_stays_through_every_tool(device):
    used, unused, stopped, zero = parameters = [nn.Parameter(ws.ones(2)) for _ in range(4)]
    optimizer = ws.optim.AdamW(parameters, lr=0.1, weight_decay=0.5)
    scaler = ws.amp.GradScaler(init_scale=4)

    def loss():
        part = ws.checkpoint(lambda x: x * ws.stop_gradient(stopped))(used.value)
        return ws.sum(part + zero * 0)

    gradients = scaler.unscale(optimizer.differentiate(lambda: scaler.scale(loss()))[1])
    nn.utils.clip_grad_norm_(gradients, 1)
    nn.utils.clip_grad_value_(gradients, 1)
    assert gradients[1].tolist() == [0, 0]
    scaler.step(optimizer, gradients)
    optimizer.compile_step(loss, precision=ws.float16, max_grad_norm=1)()
    assert unused.tolist() == stopped.tolist() == [1, 1]
    assert float(used[0]) < float(zero[0]) < 1


def test_a_parameter_of_a_carry_that_the_loss_ignores_stays(device):
    direct, indirect, unused = (nn.Parameter(ws.ones(())) for _ in range(3))
    optimizer = ws.optim.SGD([direct, indirect, unused], lr=1, weight_decay=0.5)

    def turn(carry, _):
        first, second, third = carry
        return (first * direct + second, second * indirect, third * unused + first), None

    optimizer.step(lambda: ws.scan(turn, (ws.ones(()),) * 3, ws.zeros(2))[0][0])
    # The loss is direct ** 2 + direct + indirect.
    assert [float(x) for x in (direct, indirect, unused)] == [-2.5, -0.5, 1]


def test_a_warm_up_leads_to_the_start_of_a_cycle():
    def rates(library, parameter):
        optimizer = library.optim.SGD([parameter], lr=0.1)
        kinds = library.optim.lr_scheduler
        parts = [kinds.LinearLR(optimizer, 0.1, 1, 3), kinds.OneCycleLR(optimizer, 0.5, 10)]
        scheduler = kinds.SequentialLR(optimizer, parts, [3])
        for _ in range(6):
            yield scheduler.get_last_lr()[0]
            if library is torch:
                optimizer.step()
            scheduler.step()

    expected = list(rates(torch, torch.zeros(1, requires_grad=True)))
    assert list(rates(ws, nn.Parameter(ws.zeros(1)))) == pytest.approx(expected, rel=1e-5)


def test_accumulation_updates_what_any_of_its_calls_used(trials):
    trial = trials[0]
    ours, theirs = zip(*(twins(trial, "Linear", 2, 2) for _ in range(3)), strict=True)
    optimizer, their_optimizer = (
        library.optim.AdamW([{"params": x.parameters()} for x in layers], 0.1, weight_decay=0.5)
        for library, layers in ((ws, ours), (torch, theirs))
    )
    step = optimizer.compile_step(lambda x, i: ws.mean(ours[int(i)](x) ** 2), accumulation_steps=2)
    for routes in ("01", "11", "10", "00"):
        their_optimizer.zero_grad()
        for route in routes:
            batch = trial.array((3, 2))
            step(batch, route)
            (theirs[int(route)](torch.tensor(batch)).square().mean() / 2).backward()
        their_optimizer.step()
        for layer, their_layer in zip(ours, theirs, strict=True):
            assert_close(layer.weight, their_layer.weight, routes)


def test_what_was_gathered_before_a_freeze_does_not_wait_for_the_thaw(device):
    a, b = nn.Parameter(ws.zeros(())), nn.Parameter(ws.zeros(()))
    step = ws.optim.SGD([a, b], lr=1).compile_step(lambda: a + b, accumulation_steps=2)
    for trains in (False, False, True, False, True, True):
        b.requires_grad = trains
        step()
    assert (float(a), float(b)) == (-3, -1)


def test_a_scheduler_starts_from_the_rate_that_a_plateau_left():
    optimizer = ws.optim.SGD([nn.Parameter(ws.zeros(()))], lr=1)
    plateau = lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
    plateau.step(1.0), plateau.step(1.0)
    assert lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.5).get_last_lr() == [0.25]


def test_steps_in_a_loop_count_for_each_parameter(device):
    a, b = nn.Parameter(ws.zeros(())), nn.Parameter(ws.zeros(()))
    optimizer = ws.optim.Adam([a, b], lr=0.5)

    def body(carry, _):
        optimizer.step(lambda: a + b)
        optimizer.step(lambda: a * 1)
        return carry, None

    ws.scan(body, ws.zeros(()), ws.zeros(3))
    # Adam moves by its rate while the gradient is constant.
    np.testing.assert_allclose([float(a), float(b)], [-3, -1.5], 1e-5)


def test_a_loss_that_depends_on_no_parameter_raises():
    model = nn.Linear(2, 1)
    optimizer = ws.optim.SGD(model.parameters())
    loss = ws.sum(model(ws.ones((1, 2))))
    for call in (
        lambda: optimizer.step(lambda: loss),
        optimizer.compile_step(lambda: ws.stop_gradient(ws.sum(model.weight))),
        nn.value_and_grad(model, lambda: loss),
    ):
        with pytest.raises(UsageError, match="depends on none"):
            call()


@pytest.mark.parametrize("way", ["loss", "gradients", "scaler"])
def test_an_uncompiled_step_with_a_bad_label_changes_nothing(way, device):
    model = nn.Sequential(nn.Linear(2, 3), *([nn.BatchNorm1d(3)] if way == "loss" else []))
    optimizer = ws.optim.AdamW([{"params": x.parameters()} for x in model])
    scaler, x = ws.amp.GradScaler(init_scale=1), ws.random.normal((2, 2))

    def step(labels):
        def loss():
            return nn.functional.cross_entropy(model(x), ws.asarray(labels))

        if way == "loss":
            return float(optimizer.step(loss))
        value, gradients = optimizer.differentiate(loss)
        scaler.step(optimizer, gradients) if way == "scaler" else optimizer.step(gradients)
        return float(value)

    def state():
        return [values_of(owner) for owner in (model, optimizer, scaler)]

    step([0, 1])
    before = state()
    with pytest.raises(IndexError):
        step([0, 3])
    # A skipped write is reported once.
    with contextlib.suppress(IndexError):
        ws.synchronize()
    assert state() == before
    step([2, 1])
    assert state() != before


def test_a_group_is_changed_by_any_dict_method(device):
    weight = nn.Parameter(ws.zeros(()))
    optimizer = ws.optim.SGD([weight], lr=1)
    group, traces = optimizer.param_groups[0], []
    step = optimizer.compile_step(lambda: traces.append(1) or weight * 1)

    def moved():
        weight.assign(0)
        step()
        return -float(weight)

    group.update(lr=0.5)
    assert moved() == 0.5
    optimizer.param_groups[0] |= {"lr": 0.25, "name": "all"}
    assert moved() == group.setdefault("lr", 9) == 0.25
    assert group.pop("name") == "all"
    ws.compile(lambda: group.update(lr=group["lr"] * 8))()
    assert moved() == group.get("lr") == dict(group)["lr"] == group.copy()["lr"] == 2
    assert len(traces) == 1
    for decay in (0.1, 0.2, 0.3):
        group["weight_decay"] = decay
        assert moved() == 2
    assert len(traces) == 2

    for change in (
        group.clear,
        lambda: group.pop("lr"),
        lambda: group.update(momentum=-1),
        lambda: group.update(params=[]),
        lambda: group["params"].append(weight),
        lambda: optimizer.param_groups.append({"params": [weight]}),
    ):
        with pytest.raises(UsageError, match="optimizer: "):
            change()


def test_a_group_can_be_added(device):
    a, b = nn.Parameter(ws.zeros(())), nn.Parameter(ws.zeros(()))
    optimizer = ws.optim.SGD([a], lr=1)
    scheduler = lr_scheduler.StepLR(optimizer, 9)
    own_step = ws.compile(lambda: optimizer.step(lambda: a + b))
    step = optimizer.compile_step(lambda: a + b)
    own_step(), step()
    optimizer.add_param_group({"params": b, "lr": 0.5})
    own_step()
    assert (float(a), float(b)) == (-3, -0.5)
    for outdated in (step, scheduler.step):
        with pytest.raises(UsageError, match="gained a group"):
            outdated()


def test_a_refused_state_changes_no_group():
    def make(lr):
        return ws.optim.SGD([{"params": x.parameters()} for x in two_layers()], lr, 0.5)

    optimizer, state = make(0.25), make(0.5).state_dict()
    del state["1.0.momentum_buffer"]
    with pytest.raises(UsageError, match="momentum_buffer"):
        optimizer.load_state_dict(state)
    assert [group["lr"] for group in optimizer.param_groups] == [0.25, 0.25]


@pytest.mark.parametrize("compiled", [False, True], ids=["uncompiled", "compiled"])
def test_training_goes_on_when_the_model_moves(compiled, device):
    def train(model, moves):
        groups = [{"params": layer.parameters()} for layer in model]
        optimizer = ws.optim.Adam(groups, eps=1e-3)
        scheduler = lr_scheduler.OneCycleLR(optimizer, 0.1, 10)

        def loss(x):
            return ws.mean(model(x) ** 2)

        step = optimizer.compile_step(loss, accumulation_steps=2, scheduler=scheduler)
        for place, dtype in moves:
            model.to(place, dtype)
            x = ws.ones((3, 2), dtype=dtype, device=place)
            if compiled:
                step(x)
            else:
                optimizer.step(lambda x=x: loss(x))
                scheduler.step()
        assert optimizer.param_groups[0]["params"][0] is model[0].weight
        return model[0].weight

    with ws.device("cpu"):
        model = two_layers()
        start, twin = model[0].weight.numpy().copy(), copy.deepcopy(model)
        home, wide = ("cpu", ws.float32), ("cpu", ws.float64)
        moved = train(model, [home, wide, wide, home, (device, ws.float32), (device, ws.float32)])
        np.testing.assert_allclose(moved, train(twin, [home] * 6), atol=1e-5)
    assert moved.device == device
    assert np.abs(moved.numpy() - start).max() > 0.01


def test_slow_schedules_compose_over_a_long_run():
    with ws.device("cpu"):
        optimizer = ws.optim.SGD([nn.Parameter(ws.zeros(()))], lr=1)
        cosine = lr_scheduler.CosineAnnealingLR(optimizer, 40_000)
        chain = lr_scheduler.ChainedScheduler([cosine, lr_scheduler.StepLR(optimizer, 15_000, 0.5)])
        ws.scan(lambda carry, _: (carry, chain.step()), ws.zeros(()), ws.zeros(20_000))
    assert chain.get_last_lr() == [pytest.approx(0.25, rel=1e-4)]


def test_a_sequence_of_schedulers_does_not_start_with_another():
    optimizer, kinds = ws.optim.SGD([nn.Parameter(ws.zeros(1))]), ws.optim.lr_scheduler
    inner = kinds.SequentialLR(optimizer, [kinds.LinearLR(optimizer) for _ in range(2)], [2])
    with pytest.raises(ValueError, match="all schedulers and milestones in one"):
        kinds.SequentialLR(optimizer, [inner, kinds.LinearLR(optimizer)], [4])


def test_a_scaler_moves_with_its_model(device):
    with ws.device("cpu"):
        model, scaler = nn.Linear(2, 1), ws.amp.GradScaler(init_scale=4, growth_interval=1)
    optimizer = ws.optim.SGD(model.parameters())

    @ws.compile
    def step(x):
        _, gradients = optimizer.differentiate(lambda: scaler.scale(model(x).sum()))
        return scaler.step(optimizer, scaler.unscale(gradients))

    for place in (device, "cpu", device):
        model.to(place)
        assert step(ws.ones(2, device=place))
    nn.Linear(1, 1).to("cpu")
    assert (scaler.get_scale(), scaler.state_dict()["scale"].device) == (32, device)
