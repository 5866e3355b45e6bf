"""Runs each test that asks for `trials` on every device, with seeded random cases."""

from __future__ import annotations

import os
import signal
import sys
import zlib
from collections.abc import Iterator

import pytest
import winesap as ws

from cases import Trial

# Each new case makes a GPU's driver compile kernels, so a GPU gets only the first few.
CPU_TRIALS = int(os.environ.get("WINESAP_TEST_TRIALS", "25"))
GPU_TRIALS = int(os.environ.get("WINESAP_TEST_TRIALS", "1"))


def device_ids() -> list[str]:
    if chosen := os.environ.get("WINESAP_TEST_DEVICES"):
        return chosen.split(",")
    ids = [device.id for device in ws.devices()]
    needs_vulkan = os.environ.get("CI") == "true" and sys.platform == "linux"
    return [*ids, "vulkan:0"] if needs_vulkan and "vulkan:0" not in ids else ids


@pytest.fixture(params=device_ids())
def device(request: pytest.FixtureRequest) -> Iterator[ws.Device]:
    with ws.device(request.param) as chosen:
        ws.random.manual_seed(0)
        yield chosen


@pytest.fixture
def trials(device: ws.Device, request: pytest.FixtureRequest) -> list[Trial]:
    seed = zlib.crc32(request.node.name.encode())
    on_cpu = device.kind == "cpu"
    return [Trial([seed, number], on_cpu) for number in range(CPU_TRIALS if on_cpu else GPU_TRIALS)]


@pytest.fixture(autouse=True, scope="session")
def _heed_ctrl_c() -> None:
    """A shell's background job starts with Ctrl-C ignored, and then an endless loop never ends."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_torch_fallback() -> Iterator[None]:
    """An op that Winesap lacks fails the test, which starts with no compiled graphs."""
    import torch
    import winesap.torch

    torch.compiler.reset()
    winesap.torch.set_strict(True)
    yield
    winesap.torch.set_strict(False)
