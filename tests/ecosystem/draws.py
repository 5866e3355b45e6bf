"""Shares random draws between a run on the device and one on the CPU, whose generators differ."""

import functools

import torch

FUNCTIONS = "bernoulli multinomial normal rand rand_like randint randint_like randn randn_like"
METHODS = "bernoulli bernoulli_ exponential_ multinomial normal_ random_ uniform_"


def _on_cpu(value):
    return value.detach().cpu() if isinstance(value, torch.Tensor) else value


def _shared(draw):
    @functools.wraps(draw)
    def shared(*args, **kwargs):
        # The device draws too, so an op that it lacks is still found.
        result = draw(*args, **kwargs)
        if result.device.type in ("cpu", "meta") or kwargs.get("generator") is not None:
            return result
        options = {name: "cpu" if name == "device" else _on_cpu(x) for name, x in kwargs.items()}
        with torch.no_grad():
            result.copy_(draw(*map(_on_cpu, args), **options))
        return result

    return shared


def draw_on_cpu():
    for owner, names in ((torch, f"{FUNCTIONS} randperm"), (torch.Tensor, METHODS)):
        for name in names.split():
            setattr(owner, name, _shared(getattr(owner, name)))
