"""safetensors knows devices by a list of names, or by an index, which PyTorch gives to ours."""

from __future__ import annotations

from typing import Any

from winesap.torch._adapters import adapts, is_named, replace


def _by_index(theirs: Any) -> type:
    """Their class cannot be extended, so this one makes instances of it and answers for them."""

    class Opener(type):
        def __call__(cls, filename: Any, framework: str, device: Any = "cpu", **kwargs: Any) -> Any:
            return theirs(filename, framework, 0 if is_named(device) else device, **kwargs)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, theirs)

        def __getattr__(cls, name: str) -> Any:
            return getattr(theirs, name)

    return Opener(theirs.__name__, (), {"__doc__": theirs.__doc__, "__module__": "safetensors"})


@adapts("safetensors")
def _accept(module: Any) -> None:
    replace(module, "safe_open", _by_index, takes=["filename", "framework", "device"])
