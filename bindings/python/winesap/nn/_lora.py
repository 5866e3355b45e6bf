"""Low-rank adaptation: fine-tuning by a small product beside a frozen weight."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from winesap._array import Array
from winesap._creation import astype
from winesap.amp import autocast
from winesap.errors import UsageError
from winesap.nn import init
from winesap.nn._layers import Dropout, Linear
from winesap.nn._module import Module, Parameter
from winesap.nn._transformer import MultiheadAttention


class LoRALinear(Module):
    """`base_layer`, which it freezes, plus `lora_B(lora_A(input)) * lora_alpha / r`. It starts out
    equal to its base. The adapters are float32 beside a 16-bit base.
    """

    def __init__(
        self, base_layer: Linear, r: int = 8, lora_alpha: float = 8.0, lora_dropout: float = 0.0
    ) -> None:
        if r < 1:
            raise UsageError(f"LoRA: r must be 1 or more, and is {r}")
        weight = base_layer.weight
        dtype = weight.dtype if weight.dtype.name == "float64" else None
        self.base_layer = base_layer.requires_grad_(False)
        self.lora_dropout = Dropout(lora_dropout)
        self.lora_A = Linear(weight.shape[1], r, False, weight.device, dtype)
        self.lora_B = Linear(r, weight.shape[0], False, weight.device, dtype)
        init.zeros_(self.lora_B.weight)
        self.r, self.scaling = r, lora_alpha / r
        self.train(base_layer.training)

    def forward(self, input: Array) -> Array:
        plain: Array = self.base_layer(input)
        change = self.lora_B(self.lora_A(self.lora_dropout(input)) * self.scaling)
        return plain + astype(change, plain.dtype)

    def merged(self) -> Linear:
        """A plain Linear that computes the same. It shares the bias, and is frozen too."""
        base = self.base_layer
        layer = copy.copy(base)
        with autocast(enabled=False):
            weight = base.weight + self.lora_B.weight @ self.lora_A.weight * self.scaling
        layer.weight = Parameter(astype(weight, base.weight.dtype), requires_grad=False)
        return layer


class _Place(NamedTuple):
    path: str
    parent: Module
    name: str
    module: Any


def _find(model: Module, is_wanted: Callable[[_Place], bool]) -> list[_Place]:
    """Places whose modules `setattr` can replace."""
    places = [
        _Place(f"{prefix}.{name}".lstrip("."), parent, name, child)
        for prefix, parent in model.named_modules()
        for name, child in parent.named_children()
    ]
    wanted = list(filter(is_wanted, places))
    for place in wanted:
        if "." in place.name:
            raise UsageError(f"LoRA: {place.path!r} is in a plain container; use a ModuleList")
    return wanted


def apply_lora(
    model: Module,
    target_modules: Sequence[str] | None = None,
    r: int = 8,
    lora_alpha: float = 8.0,
    lora_dropout: float = 0.0,
) -> list[str]:
    """Freezes `model`, and wraps each Linear whose dotted name ends in one of `target_modules`, or
    by default every one, in a `LoRALinear`. Gives their names. Make the optimizer afterwards.
    """
    targets = [target_modules] if isinstance(target_modules, str) else target_modules

    def is_target(place: _Place) -> bool:
        # An adapter is not adapted again, and attention reads the weight of `out_proj` itself.
        if not isinstance(place.module, Linear) or isinstance(
            place.parent, LoRALinear | MultiheadAttention
        ):
            return False
        return targets is None or any(f".{place.path}".endswith(f".{name}") for name in targets)

    places = _find(model, is_target)
    if not places:
        raise UsageError(f"apply_lora: no Linear is named by {targets}; see model.named_modules()")
    adapters = [LoRALinear(place.module, r, lora_alpha, lora_dropout) for place in places]
    model.requires_grad_(False)
    for place, adapter in zip(places, adapters, strict=True):
        setattr(place.parent, place.name, adapter)
    return [place.path for place in places]


def merge_lora(model: Module) -> None:
    """Replaces each `LoRALinear` in `model` by its merged Linear."""
    for place in _find(model, lambda place: isinstance(place.module, LoRALinear)):
        setattr(place.parent, place.name, place.module.merged())
