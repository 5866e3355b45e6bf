"""The work that PyTorch has asked for and that has not started. See src/pytorch/tape.hpp."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from winesap._core import TorchTape
from winesap.torch._device.memory import home
from winesap.torch._device.replay import replay


def _flush_after_backward() -> None:
    torch.autograd.Variable._execution_engine.queue_callback(tape.flush)


tape = TorchTape(lambda: home().id, replay, _flush_after_backward)
tape.seed = torch.initial_seed()


@contextmanager
def composite() -> Iterator[None]:
    """Within it, all ops are the parts of one."""
    tape.enter_composite()
    try:
        yield
    finally:
        tape.leave_composite()
