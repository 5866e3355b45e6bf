"""Records each optimizer step of a script, or makes it follow a recorded one and notes the gaps.

Nothing is read before a step has ended, so the device compiles the step that it would unwatched.
"""

import functools
import itertools
import sys
from pathlib import Path

import torch
from torch.optim import Optimizer


def _parameters(optimizer):
    return [x for group in optimizer.param_groups for x in group["params"]]


def _gradients(optimizer):
    return [x.grad for x in _parameters(optimizer) if x.grad is not None]


def _on_host(tensor):
    return tensor.detach().to("cpu", copy=True)


def _gap(actual, expected):
    """Relative, in the norm over all the tensors."""
    pairs = [(a.double(), b.double()) for a, b in zip(actual, expected, strict=True)]
    distance = sum(torch.dist(a, b).item() ** 2 for a, b in pairs) ** 0.5
    return distance and distance / max(sum(b.norm().item() ** 2 for _, b in pairs) ** 0.5, 1e-30)


def _overwrite(tensors, values):
    for tensor, value in zip(tensors, values, strict=True):
        tensor.detach().copy_(value)


def _wrap(owner, name, around):
    theirs = getattr(owner, name)
    setattr(owner, name, functools.wraps(theirs)(lambda *a, **k: around(theirs, *a, **k)))


class Tracker:
    def __init__(self, records, follows):
        self.steps = []
        self._folder = Path.cwd() if records else follows and Path(follows)
        self._records, self._follows = records, bool(follows)
        self._losses, self._groups, self._is_stepping = [], itertools.count(), False
        # Step hooks would run among the device's own, which end the step.
        hook = Optimizer.profile_hook_step
        Optimizer.profile_hook_step = staticmethod(lambda step: self._watched(hook(step)))
        if self._folder:
            _wrap(Optimizer, "add_param_group", self._add_group)
        _wrap(torch.Tensor, "backward", self._backward)
        _wrap(torch.amp.GradScaler, "scale", self._scale)

    def _add_group(self, add, optimizer, group):
        add(optimizer, group)
        parameters = optimizer.param_groups[-1]["params"]
        path = self._folder / f"group-{next(self._groups)}.pt"
        if self._records:
            torch.save(list(map(_on_host, parameters)), path)
        else:
            _overwrite(parameters, torch.load(path))

    def _scale(self, scale, scaler, loss):
        scaled = scale(scaler, loss)
        if isinstance(loss, torch.Tensor):
            scaled.unscaled = loss.detach()
        return scaled

    def _backward(self, backward, loss, *args, **kwargs):
        if loss.numel() == 1:
            self._losses.append(getattr(loss, "unscaled", loss).detach().clone())
        return backward(loss, *args, **kwargs)

    def _watched(self, step):
        @functools.wraps(step)
        def watched(optimizer, *args, **kwargs):
            # An optimizer may call its base class's step.
            if self._is_stepping:
                return step(optimizer, *args, **kwargs)
            before = [x.detach().clone() for x in _parameters(optimizer) if self._folder]
            # Off the CPU, PyTorch's SGD adds Nesterov's momentum into the gradients themselves.
            is_spoiled = self._folder and any(x.get("nesterov") for x in optimizer.param_groups)
            kept = [x.clone() for x in _gradients(optimizer)] if is_spoiled else None
            self._is_stepping = True
            try:
                result = step(optimizer, *args, **kwargs)
            finally:
                self._is_stepping = False
            self._note(optimizer, before, kept or _gradients(optimizer))
            return result

        return watched

    def _note(self, optimizer, before, gradients):
        note = {"devices": sorted({x.device.type for x in _parameters(optimizer)})}
        note["losses"], self._losses = [x.item() for x in self._losses], []
        if "winesap" in sys.modules:
            note["programs"] = sys.modules["winesap"].compile_stats()["programs"]
        if self._folder:
            path = self._folder / f"step-{len(self.steps)}.pt"
            step = self._describe(optimizer, before, gradients, note["losses"])
            if self._records:
                torch.save(step, path)
            else:
                note["gaps"] = self._follow(optimizer, step, torch.load(path))
        self.steps.append(note)

    def _describe(self, optimizer, before, gradients, losses):
        parameters = _parameters(optimizer)
        weights = list(map(_on_host, parameters))
        states = [optimizer.state.get(x, {}) for x in parameters]
        return {
            "loss": [torch.tensor(losses, dtype=torch.float64)],
            "gradient": list(map(_on_host, gradients)),
            "update": [x.double() - _on_host(old) for x, old in zip(weights, before, strict=True)],
            "weights": weights,
            "state": [{k: _on_host(x) for k, x in s.items() if torch.is_tensor(x)} for s in states],
        }

    def _follow(self, optimizer, own, reference):
        assert len(own["loss"][0]) == len(reference["loss"][0]), "the backward passes differ"
        _overwrite(_parameters(optimizer), reference["weights"])
        for parameter, state in zip(_parameters(optimizer), reference["state"], strict=True):
            # A count that differs is a fault, and must not be mended here.
            names = state.keys() - {"step"}
            _overwrite([optimizer.state[parameter][x] for x in names], [state[x] for x in names])
        return {name: _gap(own[name], reference[name]) for name in ("loss", "gradient", "update")}
