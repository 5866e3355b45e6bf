"""Random small training programs, each run here and in PyTorch."""

from __future__ import annotations

import numpy as np
import pytest
import torch
import winesap as ws

from twins import assert_close, twins

pytestmark = pytest.mark.filterwarnings("ignore:Detected call of", "ignore:Seems like")

STEPS = 10
WIDTH = 3

# What each option may be. A large eps keeps rounding from deciding the sign of a step.
COMMON = {"lr": (0.01, 0.03, 0.05), "weight_decay": (0, 0, 0.2), "maximize": (False, False, True)}
ADAM = {"betas": ((0.9, 0.999), (0.5, 0.8), (0.0, 0.9)), "eps": (1e-3, 0.1)}
CHOICES = {
    "SGD": {"momentum": (0, 0.5, 0.9), "dampening": (0, 0.4)},
    "Adam": {**ADAM, "amsgrad": (False, True), "decoupled_weight_decay": (False, True)},
    "AdamW": {**ADAM, "amsgrad": (False, True)},
    "RMSprop": {
        "alpha": (0.5, 0.9),
        "eps": (0.01, 0.1),
        "momentum": (0, 0.6),
        "centered": (False, True),
    },
    "Adagrad": {"lr_decay": (0, 0.3), "eps": (1e-3, 0.1)},
}
# PyTorch makes their state at a parameter's first step alone.
FIXED_IN_PYTORCH = {("RMSprop", "momentum"), ("RMSprop", "centered")} | {
    (name, "amsgrad") for name in ("Adam", "AdamW")
}

SCHEDULES = {
    "step": lambda s, o: s.StepLR(o, 3, 0.5),
    "milestones": lambda s, o: s.MultiStepLR(o, [0, 4, 4], 0.7),
    "exponential": lambda s, o: s.ExponentialLR(o, 0.9),
    "constant": lambda s, o: s.ConstantLR(o, 0.25, 4),
    "linear": lambda s, o: s.LinearLR(o, 0.2, 0.9, 5),
    "polynomial": lambda s, o: s.PolynomialLR(o, 8, 2.0),
    "cosine": lambda s, o: s.CosineAnnealingLR(o, 6),
    "cosine with a floor": lambda s, o: s.CosineAnnealingLR(o, 12, 0.001),
    "restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 2, 2, 0.001),
    "lambda": lambda s, o: s.LambdaLR(o, lambda epoch: 1 / (1 + epoch)),
}


def draw_options(trial, name, share=1.0):
    choices = {**COMMON, **CHOICES[name]}
    return {key: trial.pick(*choices[key]) for key in choices if trial.random.random() < share}


def draw_schedules(trial, name, options):
    """Functions that each make a scheduler, for either library."""
    first, second = (SCHEDULES[trial.pick(*SCHEDULES)] for _ in range(2))
    cycles = name != "Adagrad"
    return trial.pick(
        [],
        [first],
        [first, second],
        [lambda s, o: s.SequentialLR(o, [first(s, o), second(s, o)], [4])],
        [lambda s, o: s.ChainedScheduler([first(s, o), second(s, o)])],
        [lambda s, o: s.OneCycleLR(o, options["lr"], STEPS + 1, cycle_momentum=cycles)],
    )


def loss_through(layers, route, x, tanh):
    for number in route:
        x = tanh(layers[number](x))
    return ((x - 0.3) ** 2).mean()


class Program:
    def __init__(self, trial, compiled):
        self.trial, self.compiled = trial, compiled
        pairs = [twins(trial, "Linear", WIDTH, WIDTH) for _ in range(trial.between(2, 3))]
        self.ours = ws.nn.ModuleList(pair[0] for pair in pairs)
        self.theirs = torch.nn.ModuleList(pair[1] for pair in pairs)
        self.names = [str(x) for x in trial.random.permutation(list(self.ours.state_dict()))]
        self.name = trial.pick(*CHOICES)
        self.options = draw_options(trial, self.name)
        cut = trial.between(1, len(self.names))
        parts = filter(None, (self.names[:cut], self.names[cut:]))
        self.groups = [(part, draw_options(trial, self.name, 0.3)) for part in parts]
        self.schedules = draw_schedules(trial, self.name, self.options)
        self.routes = [(0,), (0, *range(1, len(pairs))), (len(pairs) - 1, 0)]
        self.way = trial.pick("loss", "list", "dict")
        self.their_optimizer, self.their_schedulers = self.make(torch, self.theirs)
        self.start()

    def make(self, library, model):
        named = dict(model.named_parameters())
        groups = [{"params": [named[x] for x in part], **own} for part, own in self.groups]
        optimizer = getattr(library.optim, self.name)(groups, **self.options)
        return optimizer, [make(library.optim.lr_scheduler, optimizer) for make in self.schedules]

    def start(self):
        self.optimizer, self.schedulers = self.make(ws, self.ours)
        self.steps = [self.make_step(route) for route in self.routes]

    def make_step(self, route):
        def loss(x):
            return loss_through(self.ours, route, x, ws.tanh)

        wrap = ws.compile if self.compiled else lambda function: function
        optimizer = self.optimizer
        if self.way == "loss" and self.compiled:
            return optimizer.compile_step(loss)
        if self.way == "loss":
            return lambda x: optimizer.step(lambda: loss(x))
        if self.way == "list":
            return wrap(lambda x: optimizer.step(optimizer.differentiate(lambda: loss(x))[1]))
        differentiate, apply = wrap(ws.nn.value_and_grad(self.ours, loss)), wrap(optimizer.step)
        return lambda x: apply(differentiate(x)[1])

    def toggle_a_parameter(self):
        # One stays, so that every route trains something.
        name = self.trial.pick(*(x for x in self.names if x != "0.weight"))
        for model in (self.ours, self.theirs):
            parameter = dict(model.named_parameters())[name]
            parameter.requires_grad = not parameter.requires_grad

    def change_options(self):
        options = draw_options(self.trial, self.name, 0.4)
        options = {k: v for k, v in options.items() if (self.name, k) not in FIXED_IN_PYTORCH}
        number = self.trial.between(0, len(self.groups) - 1)
        for optimizer in (self.optimizer, self.their_optimizer):
            optimizer.param_groups[number].update(options)

    def save_and_resume(self):
        states = [x.state_dict() for x in (self.optimizer, *self.schedulers)]
        self.start()
        for owner, state in zip((self.optimizer, *self.schedulers), states, strict=True):
            owner.load_state_dict(state)

    def take_step(self):
        number = self.trial.between(0, len(self.routes) - 1)
        batch = self.trial.array((4, WIDTH), low=-1, high=1)
        self.steps[number](ws.asarray(batch))
        self.their_optimizer.zero_grad()
        loss_through(self.theirs, self.routes[number], torch.tensor(batch), torch.tanh).backward()
        self.their_optimizer.step()
        for scheduler in (*self.schedulers, *self.their_schedulers):
            scheduler.step()

    def compare(self, note):
        for name, value in self.ours.state_dict().items():
            assert_close(value, self.theirs.state_dict()[name], (note, name, self.name))
        groups = zip(self.optimizer.param_groups, self.their_optimizer.param_groups, strict=True)
        for ours, theirs in groups:
            for key in self.options:
                np.testing.assert_allclose(
                    ours[key], theirs[key], 1e-5, 1e-8, err_msg=f"{note} {key}"
                )


@pytest.mark.parametrize("compiled", [False, True], ids=["uncompiled", "compiled"])
def test_random_programs_agree_with_pytorch(compiled, trials):
    for number, trial in enumerate(trials):
        program = Program(trial, compiled)
        events = [program.toggle_a_parameter, program.change_options] * 2
        for step in range(STEPS):
            trial.pick(*events, program.save_and_resume, *[lambda: None] * 4)()
            program.take_step()
            program.compare((number, step))
