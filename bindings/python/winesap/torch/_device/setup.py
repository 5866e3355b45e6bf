"""Tells PyTorch of the device. Nothing here links against it, so one wheel serves all versions."""

from __future__ import annotations

import atexit
import itertools
import os
import sys
from typing import Any

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from winesap.torch._checks.repairs import repair_meta_kernels
from winesap.torch._device import (
    accelerator,
    adam,
    attention,
    autocast,
    composites,
    dynamo,
    kernels,
    module,
    moves,
    native,
    optimizers,
    patches,
    pinning,
    profiler,
    recurrent,
    resume,
    weights,
)
from winesap.torch._device.fallback import run_unlisted
from winesap.torch._device.memory import NAME
from winesap.torch._device.tape import tape

# A kernel is forgotten when its library is.
_libraries: list[torch.library.Library] = []


class _Guard(torch._C._acc.DeviceGuard):
    # PyTorch asks several times in each op, so the answer is not a Python function.
    type_ = itertools.repeat(torch._C._autograd.DeviceType.PrivateUse1).__next__


def _library(namespace: str) -> torch.library.Library:
    _libraries.append(torch.library.Library(namespace, "IMPL"))
    return _libraries[-1]


def _begin_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    moves.move_state(optimizer)
    resume.begin_step(optimizer)
    return optimizers.begin_step(optimizer, args, kwargs)


def _end_step(optimizer: Any, *details: Any) -> None:
    """With a cut after each step, each step is the same program."""
    adam.stepping.counts = None
    tape.flush(ends_update=True)
    resume.end_step(optimizer)


def _flush_at_exit(process: int) -> None:
    """A bad index that is still on the tape would go unreported."""
    if os.getpid() == process:
        tape.flush_unless_busy()


def register_device() -> None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner != "privateuseone":
        raise ImportError(
            f"PyTorch has room for one outside device, and {owner!r} has taken it; use "
            'torch.compile(model, backend="winesap") with tensors on the CPU'
        )
    _setup_privateuseone_for_python_backend(NAME, module, device_guard=_Guard())
    sys.modules.update({f"torch.{NAME}.{x}": vars(module)[x] for x in ("amp", "memory", "random")})
    aten, everything = _library("aten"), _library("_")
    own, casting = kernels.kernels(), autocast.policies()
    for op, kernel in own.items():
        aten.impl(op, kernel, "PrivateUse1")
    recording = [op for op, kernel in own.items() if kernels.can_be_cached(kernel)]
    recording += attention.register_ops()
    overrides = attention.OVERRIDES | composites.OVERRIDES | pinning.OVERRIDES
    overrides |= recurrent.overrides()
    for (op, key), kernel in overrides.items():
        aten.impl(op, kernel, key)
    for op, policy in casting.items():
        aten.impl(op, autocast.kernel_for(op, policy), "AutocastPrivateUse1")
    vision = _library("torchvision")
    for name, kernel in autocast.torchvision_kernels().items():
        vision.impl(name, kernel, "AutocastPrivateUse1")
    everything.fallback(run_unlisted, "PrivateUse1")
    everything.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    native.interpose(recording, kernels.VIEWS, casting)
    repair_meta_kernels()
    accelerator.apply()
    pinning.apply()
    profiler.apply()
    patches.apply()
    adam.apply()
    resume.apply()
    weights.apply()
    dynamo.apply()
    # Ops only go on the tape, so handing the backward pass to another thread gains nothing, and
    # costs a fifth of a small step.
    torch.autograd.set_multithreading_enabled(False)
    register_optimizer_step_pre_hook(_begin_step)
    register_optimizer_step_post_hook(_end_step)
    atexit.register(_flush_at_exit, os.getpid())
