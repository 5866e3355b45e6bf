"""Takes Python out of the usual op, in the releases of PyTorch whose binary interface is known.

C++ goes in front of the kernels that Python has registered, and hands them what it does not know.
With any other release those kernels serve alone, and do the same. See src/pytorch/libtorch.hpp.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from winesap import _core
from winesap.torch._device.tape import tape
from winesap.torch._dtypes import from_torch

# The releases that have been compared with libtorch.hpp, by scripts/check-torch-release,
# and how many entries a device guard's table of virtual methods has in each.
_GUARD_METHODS = {
    "2.10": 24,
    "2.11": 25,
    "2.12": 26,
    "2.13": 26,
    "2.14": 26,
    "2.15": 26,
    "2.16": 30,
}

# The dtypes whose transfers need no Python, by their numbers in c10::ScalarType.
_MOVED = {
    6: torch.float32,
    4: torch.int64,
    11: torch.bool,
    15: torch.bfloat16,
    5: torch.float16,
    7: torch.float64,
    3: torch.int32,
    0: torch.uint8,
}

_library = torch.library.Library("winesap", "FRAGMENT")


def known_release(version: str) -> str | None:
    """A nightly build or a release candidate may differ from its release in any way."""
    found = re.fullmatch(r"(\d+\.\d+)\.\d+(\+(?!git)[\w.]+)?", version)
    return found[1] if found and found[1] in _GUARD_METHODS else None


def _key(name: str) -> int:
    return int(torch._C._dispatch_key_parse(name).value)


def _bits(*names: str) -> int:
    keys = (torch._C.DispatchKeySet(torch._C._dispatch_key_parse(name)) for name in names)
    bits = 0
    for one in keys:
        bits |= one.raw_repr()
    return bits


def _autocast_keys() -> _core.TorchAutocastKeys:
    autocast, autograd, device = names = "AutocastPrivateUse1", "AutogradPrivateUse1", "PrivateUse1"
    return _core.TorchAutocastKeys(
        autocast=_key(autocast),
        autograd=_key(autograd),
        device=_key(device),
        autocast_bits=_bits(autocast),
        autograd_bits=_bits(autograd) & ~_bits(device),
        usual_bits=_bits(*names, "CPU"),
    )


def _raise_deferred() -> None:
    _core.TorchCallCache.raise_deferred()


def _call_cache() -> _core.TorchCallCache:
    _library.define("raise_deferred() -> ()")
    _library.impl("raise_deferred", _raise_deferred, "PrivateUse1")
    return _core.TorchCallCache.make(tape, _key("PrivateUse1"), "winesap::raise_deferred")


def interpose(
    recording: Iterable[Any], views: Iterable[Any], casting: Mapping[Any, _core.TorchCastPolicy]
) -> None:
    """`recording` are the ops for the call cache. `casting` has autocast's policies."""
    release = known_release(str(torch.__version__))
    is_wanted = os.environ.get("WINESAP_TORCH_NATIVE", "1") != "0"
    if release is None or not is_wanted or not _core.load_libtorch(torch._C.__file__):
        return
    _core.answer_for_torch_device_guard(_GUARD_METHODS[release])
    cache, keys = _call_cache(), _autocast_keys()
    for op in recording:
        cache.serve(op.name(), len(op._schema.arguments))
    served = [(number, _core.TorchElement(x, from_torch(x))) for number, x in _MOVED.items()]
    _core.interpose_torch_transfers(tape, _key("PrivateUse1"), _key("CPU"), served)
    for op in views:
        _core.share_torch_view_kernel(op.name(), _key("PrivateUse1"), _key("CPU"))
    for op, policy in casting.items():
        _core.interpose_torch_autocast(op.name(), len(op._schema.arguments), policy, keys)
