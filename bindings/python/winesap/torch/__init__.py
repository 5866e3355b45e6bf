"""The `winesap` device for PyTorch. Importing this registers it: then use `model.to("winesap")`."""

import torch

if not hasattr(torch._C, "_acc"):
    raise ImportError(
        f"the winesap device needs PyTorch 2.10 or newer, and this is {torch.__version__}. With "
        'this one, leave the model on the CPU and use torch.compile(model, backend="winesap"), '
        "which trains on the GPU too and needs no import."
    )

from winesap.torch._adapters import AdapterError, AdapterWarning, adapt_libraries
from winesap.torch._device.module import synchronize
from winesap.torch._device.setup import register_device
from winesap.torch._distributed import register_backend
from winesap.torch._redirect import redirect
from winesap.torch._strict import FallbackWarning, set_strict

register_device()
register_backend()
adapt_libraries()

__all__ = [
    "AdapterError",
    "AdapterWarning",
    "FallbackWarning",
    "redirect",
    "set_strict",
    "synchronize",
]
