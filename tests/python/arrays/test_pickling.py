"""A pickle or a deep copy of what a run holds goes on as the original does."""

import copy
import pickle

import pytest
import winesap as ws
from winesap import nn
from winesap.optim import lr_scheduler as schedules

SCHEDULERS = {
    "one cycle": lambda optimizer: schedules.OneCycleLR(optimizer, 0.1, total_steps=10),
    "sequential": lambda optimizer: schedules.SequentialLR(
        optimizer, [schedules.LinearLR(optimizer), schedules.ExponentialLR(optimizer, 0.5)], [4]
    ),
    "chained": lambda optimizer: schedules.ChainedScheduler(
        [schedules.LambdaLR(optimizer, float), schedules.StepLR(optimizer, 2)]
    ),
}


def train(model, optimizer, scheduler, scaler, generator):
    for _ in range(3):
        x = ws.random.normal((4, 2), generator=generator)
        _, gradients = optimizer.differentiate(lambda x=x: scaler.scale((model(x) ** 2).mean()))
        scaler.step(optimizer, scaler.unscale(gradients))
        scheduler.step()
    groups = [{**group, "params": None} for group in optimizer.param_groups]
    return [x.tolist() for x in model.parameters()], groups, scaler.get_scale()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("schedule", SCHEDULERS.values(), ids=SCHEDULERS)
def test_a_run_goes_on_from_its_copy(device, duplicate, schedule):
    model = nn.Linear(2, 1)
    optimizer = ws.optim.AdamW([{"params": [model.weight]}, {"params": [model.bias], "lr": 0.5}])
    optimizer.param_groups[0].update(name="weights", eps=0.25)
    scaler = ws.amp.GradScaler(init_scale=4, growth_interval=2)
    run = model, optimizer, schedule(optimizer), scaler, ws.random.Generator(7)
    train(*run)
    twin = duplicate(run)
    assert train(*twin) == train(*run)
