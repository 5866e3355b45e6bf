"""Low-rank adaptation: fine-tuning by a small product beside a frozen weight."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from winesap import _core
from winesap._array import Array
from winesap._manipulation import concat
from winesap.errors import UsageError
from winesap.nn import init
from winesap.nn._layers import Dropout, Linear
from winesap.nn._module import Module, ModuleDict, Parameter
from winesap.nn._transformer import INPUT_PROJECTIONS, MultiheadAttention


class _LowRank(Module):
    def _add_factors(self, weight: Array, r: int, lora_alpha: float, lora_dropout: float) -> None:
        if r < 1:
            raise UsageError(f"LoRA: r must be 1 or more, and is {r}")
        dtype = weight.dtype if weight.dtype.name == "float64" else None
        self.lora_dropout = Dropout(lora_dropout)
        self.lora_A = Linear(weight.shape[1], r, False, weight.device, dtype)
        self.lora_B = Linear(r, weight.shape[0], False, weight.device, dtype)
        init.zeros_(self.lora_B.weight)
        self.r, self.scaling = r, lora_alpha / r

    def _adapted(self, input: Array, plain: Array) -> Array:
        return _core.lora_adapt(
            input, plain, self.lora_dropout, self.lora_A, self.lora_B, self.scaling
        )

    def _merged_into(self, weight: Array) -> Array:
        return _core.lora_merge(weight, self.lora_A.weight, self.lora_B.weight, self.scaling)


class LoRALinear(_LowRank):
    """`base_layer`, which it freezes, plus `lora_B(lora_A(input)) * lora_alpha / r`. It starts out
    equal to its base. The adapters are float32 beside a 16-bit base.
    """

    def __init__(
        self, base_layer: Linear, r: int = 8, lora_alpha: float = 8.0, lora_dropout: float = 0.0
    ) -> None:
        self.base_layer = base_layer
        self._add_factors(base_layer.weight, r, lora_alpha, lora_dropout)
        base_layer.requires_grad_(False)
        self.train(base_layer.training)

    def forward(self, input: Array) -> Array:
        return self._adapted(input, self.base_layer(input))

    def merged(self) -> Linear:
        """A plain Linear that computes the same. It shares the bias, and is frozen too."""
        layer = copy.copy(self.base_layer)
        layer.weight = Parameter(self._merged_into(layer.weight), requires_grad=False)
        return layer


class _ProjectionAdapter(_LowRank):
    """The same change for a projection of attention, which keeps the weight itself."""

    def __init__(self, weight: Array, r: int, lora_alpha: float, lora_dropout: float) -> None:
        self._add_factors(weight, r, lora_alpha, lora_dropout)

    def forward(self, input: Array, plain: Array) -> Array:
        return self._adapted(input, plain)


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


def _plain_projections(model: Module) -> list[_Place]:
    """The projections of attention that have no adapter yet. Each one's module is its weight."""
    return [
        _Place(f"{prefix}.{name}".lstrip("."), attention, name, weight)
        for prefix, attention in model.named_modules()
        if isinstance(attention, MultiheadAttention)
        for name, weight in attention._weights().items()
        if name not in (attention.lora_adapters or ())
    ]


def apply_lora(
    model: Module,
    target_modules: Sequence[str] | None = None,
    r: int = 8,
    lora_alpha: float = 8.0,
    lora_dropout: float = 0.0,
) -> list[str]:
    """Freezes `model`, and adapts each Linear whose dotted name ends in one of `target_modules`, or
    by default every one. Gives their names. Make the optimizer afterwards.

    A `MultiheadAttention` counts as four: "q_proj", "k_proj", "v_proj" and "out_proj". Its own name
    stands for them all.
    """
    targets = [target_modules] if isinstance(target_modules, str) else target_modules

    def is_named(*paths: str) -> bool:
        return targets is None or any(f".{x}".endswith(f".{y}") for x in paths for y in targets)

    def is_target(place: _Place) -> bool:
        is_inner = isinstance(place.parent, _LowRank | MultiheadAttention)
        return isinstance(place.module, Linear) and not is_inner and is_named(place.path)

    linears = _find(model, is_target)
    projections = [
        x for x in _plain_projections(model) if is_named(x.path, x.path.rpartition(".")[0])
    ]
    if not linears and not projections:
        raise UsageError(f"apply_lora: no Linear is named by {targets}; see model.named_modules()")
    options = r, lora_alpha, lora_dropout
    adapters = [_ProjectionAdapter(place.module, *options) for place in projections]
    wrappers = [LoRALinear(place.module, *options) for place in linears]
    model.requires_grad_(False)
    for place, wrapper in zip(linears, wrappers, strict=True):
        setattr(place.parent, place.name, wrapper)
    for place, adapter in zip(projections, adapters, strict=True):
        attention: Any = place.parent
        attention.lora_adapters = attention.lora_adapters or ModuleDict()
        attention.lora_adapters[place.name] = adapter.train(attention.training)
    return [place.path for place in (*projections, *linears)]


def _merge_attention(attention: MultiheadAttention, adapters: ModuleDict) -> None:
    weights = attention._weights()
    weights.update({name: adapters[name]._merged_into(weights[name]) for name in adapters})
    if attention.in_proj_weight is None:
        for name in INPUT_PROJECTIONS:
            setattr(attention, f"{name}_weight", Parameter(weights[name], requires_grad=False))
    else:
        packed = concat([weights[name] for name in INPUT_PROJECTIONS])
        attention.in_proj_weight = Parameter(packed, requires_grad=False)
    attention.out_proj.weight = Parameter(weights["out_proj"], requires_grad=False)
    attention.lora_adapters = None


def merge_lora(model: Module) -> None:
    """Replaces each `LoRALinear` in `model` by its merged Linear, and merges the adapters of
    attention into its weights.
    """
    for place in _find(model, lambda place: isinstance(place.module, LoRALinear)):
        setattr(place.parent, place.name, place.module.merged())
    for module in model.modules():
        if isinstance(module, MultiheadAttention) and module.lora_adapters is not None:
            _merge_attention(module, module.lora_adapters)
