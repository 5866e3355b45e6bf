"""The work that PyTorch has asked for and that has not started. See src/pytorch/tape.hpp."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from winesap._core import TorchTape
from winesap.torch._device.memory import home
from winesap.torch._device.replay import replay
from winesap.torch._device.weights import trained_weights

tape = TorchTape(lambda: home().id, replay, torch.is_grad_enabled, trained_weights)


@contextmanager
def composite() -> Iterator[None]:
    """Within it, all ops are the parts of one."""
    tape.enter_composite()
    try:
        yield
    finally:
        tape.leave_composite()
