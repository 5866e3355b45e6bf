"""`kernels` swaps layers for kernels from the hub. It has none for the device, so layers stay."""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._adapters import adapts, is_named, replace


@adapts("kernels")
def _accept(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        def kernelize(*args: Any, device: Any = None, **kwargs: Any) -> Any:
            # Only a name is checked against its list.
            given = torch.device(device) if is_named(device) else device
            return theirs(*args, device=given, **kwargs)

        return kernelize

    # Many projects have a module of their own by this name.
    if hasattr(module, "get_kernel") and hasattr(module, "LayerRepository"):
        replace(module, "kernelize", wrap, takes=["device"])
