"""Tells the script, which sees CUDA and MPS, from the packages that must see neither.

The script is any code outside those packages, so an installed program or library counts too.
"""

from __future__ import annotations

import os
import sys

_PYTORCH = "functorch torch torchao torchaudio torchvision winesap"
# They know the device, by themselves or through an adapter.
_ADAPTED = """accelerate diffusers lightning lightning_fabric peft pytorch_lightning safetensors
sentence_transformers stable_baselines3 torchmetrics transformers trl ultralytics"""
# They would load kernels of their own.
_WITH_KERNELS = """apex bitsandbytes causal_conv1d deepspeed fla flash_attn kernels liger_kernel
mamba_ssm transformer_engine triton xformers"""


class _ScriptModules(dict[str, bool]):
    """For the name of each module, whether it is part of the script."""

    def __init__(self) -> None:
        more = os.environ.get("WINESAP_TORCH_NO_CUDA", "").replace(",", " ")
        self._packages = frozenset(f"{_PYTORCH} {_ADAPTED} {_WITH_KERNELS} {more}".split())

    def __missing__(self, name: str) -> bool:
        self[name] = bool(name) and name.partition(".")[0] not in self._packages
        return self[name]


script_modules = _ScriptModules()


def asking_module(depth: int = 1) -> str:
    """The module whose code has called the caller, or is `depth` calls above it."""
    try:
        return str(sys._getframe(depth + 1).f_globals.get("__name__", ""))
    except ValueError:
        return ""  # A thread or an exit handler has begun right there.


def is_script_asking() -> bool:
    return script_modules[asking_module(2)]
