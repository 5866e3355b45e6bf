"""Winesap's devices under Keras's names: "cpu:0", and "gpu:N" for each real GPU.

A software Vulkan device is no GPU, and keeps its own id.
"""

from __future__ import annotations

from typing import NoReturn

import winesap as ws
from winesap.errors import UsageError


def gpus() -> list[ws.Device]:
    """Discrete ones first, as "auto" prefers them. A chip that two APIs reach is listed once."""
    real = [device for device in ws.devices() if device.kind in ("discrete", "integrated")]
    metal = [device for device in real if device.id.startswith("metal")]
    return sorted(metal or real, key=lambda device: device.kind != "discrete")


def list_devices(device_type: str | None = None) -> list[str]:
    if device_type is None:
        current = ws.device()
        if current.kind == "software":
            return [current.id]
        device_type = "cpu" if current.kind == "cpu" else "gpu"
    kind = device_type.lower()
    if kind not in ("cpu", "gpu", "tpu"):
        raise UsageError(f"there is no device type {device_type!r}; use 'cpu' or 'gpu'")
    count = len(gpus()) if kind == "gpu" else int(kind == "cpu")
    return [f"{kind}:{number}" for number in range(count)]


def get_device_count(device_type: str | None = None) -> int:
    return len(list_devices(device_type))


def device_scope(device_name: str | ws.Device) -> ws.Device:
    """Takes Keras's names, TensorFlow's such as "/GPU:0", and Winesap's own."""
    if not isinstance(device_name, str | ws.Device):
        raise UsageError(f"a device is a name such as 'gpu:0'. Received: device_name={device_name}")
    name = str(device_name).lower().removeprefix("/").removeprefix("device:")
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "gpu") or not number:
        return ws.device(name)
    choices = gpus() if kind == "gpu" else [ws.device("cpu")]
    if not number.isdecimal() or int(number) >= len(choices):
        present = ", ".join(list_devices("gpu") + list_devices("cpu"))
        raise UsageError(f"there is no device {device_name!r}; this machine has {present}")
    return ws.device(choices[int(number)])


def num_processes() -> int:
    return 1


def process_id() -> int:
    return 0


def _refuse_distribution(*args: object, **kwargs: object) -> NoReturn:
    raise NotImplementedError(
        "Winesap runs a Keras model on one device; choose it with keras.device, "
        "and set no distribution"
    )


initialize = distribute_tensor = _to_backend_mesh = _to_backend_layout = _refuse_distribution
