"""`scaled_dot_product_attention` as one op of the tape, and its gradient as another.

Left alone, PyTorch would take attention apart on a device that it does not know. Its own fused ops
do not serve: they take no boolean mask, and keep one statistic for each query where a huge mask
needs two.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from winesap import _core
from winesap._array import Array
from winesap.torch._device.dispatch import kernel_for
from winesap.torch._device.memory import is_carried
from winesap.torch._device.operations import Operation
from winesap.torch._table.common import pull_back
from winesap.torch._table.registry import TABLE, implement

aten = torch.ops.aten
_PLAIN_TYPES = (Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)
_PROBLEM = """Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seed, float dropout,
    bool causal, float? scale"""

_library = torch.library.Library("winesap", "DEF")
_library.define(f"attention({_PROBLEM}) -> (Tensor, Tensor, Tensor)")
_library.define(
    f"attention_backward(Tensor gradient, Tensor[] known, bool wants_mask, {_PROBLEM}) -> Tensor[]"
)
_forward = torch.ops.winesap.attention.default
_backward = torch.ops.winesap.attention_backward.default


@implement("winesap::attention")
def _results(*problem: Any) -> tuple[Array, ...]:
    return tuple(_core.attention_with_statistics([], *problem))


@implement("winesap::attention_backward")
def _gradients(gradient: Array, known: list[Array], wants_mask: bool, *problem: Any) -> list[Array]:
    count = 3 + wants_mask

    def attend(*sources: Array) -> Array:
        arguments: list[Any] = [*sources, *problem[count:]]
        return _core.attention_with_statistics(known, *arguments)[0]

    return pull_back(attend, problem[:count], gradient)


def _blank_results(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> tuple[Tensor, ...]:
    """As in PyTorch's fused ops, the output is laid out as the query is."""
    rows, features = query.shape[:-1], value.shape[-1]
    is_alike = features == query.shape[-1]
    output = torch.empty_like(query) if is_alike else query.new_empty((*rows, features))
    wide = torch.promote_types(query.dtype, torch.float32)
    return output, query.new_empty(rows, dtype=wide), query.new_empty(rows, dtype=wide)


def _blank_gradients(gradient: Tensor, known: Any, wants_mask: bool, *problem: Any) -> list[Tensor]:
    return [torch.empty_like(x) for x in problem[: 3 + wants_mask]]


def _differentiable_gradients(gradient: Tensor, count: int, problem: Sequence[Any]) -> list[Any]:
    """Of the first `count` tensors, from the formula in PyTorch's ops."""
    # Each is a source of its own, even where one tensor is given twice.
    sources = [x.view_as(x) for x in problem[:count]]
    query, key, value, mask, seed, dropout, causal, scale = *sources, *problem[count:]
    # With the identity as the values, attention gives its probabilities.
    identity = torch.eye(key.shape[-2], dtype=key.dtype, device=key.device)
    identity = identity.expand(*key.shape[:-1], -1)
    probabilities = _composed(query, key, identity, mask, 0.0, causal, scale=scale, enable_gqa=True)
    if 0 < dropout < 1:
        blanks = torch.zeros_like(query), torch.zeros_like(key)
        kept = _forward(*blanks, identity, None, seed, dropout, False, scale)[0] != 0
        probabilities = probabilities * kept / (1 - dropout)
    output = probabilities @ value.repeat_interleave(query.shape[-3] // key.shape[-3], -3)
    wanted = [x for x in sources if x.requires_grad]
    found = iter(torch.autograd.grad(output, wanted, gradient, create_graph=True))
    return [next(found) if x.requires_grad else None for x in sources]


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *problem: Any) -> Any:
        results = _forward(*problem)
        context.options = problem[5:]
        context.save_for_backward(*problem[:5], *results)
        return results[0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        saved, wants_mask = context.saved_tensors, context.needs_input_grad[3]
        problem = *saved[:5], *context.options
        if torch.is_grad_enabled():
            found = _differentiable_gradients(gradients[0], 3 + wants_mask, problem)
        else:
            found = _backward(gradients[0], saved[5:], wants_mask, *problem)
        return *found, *[None] * (len(problem) - len(found))


_composed = aten.scaled_dot_product_attention.default.decompose


def _fits_scores(mask: Tensor, query: Tensor, key: Tensor) -> bool:
    scores = *query.shape[:-1], key.shape[-2]
    pairs = zip(reversed(mask.shape), reversed(scores), strict=False)
    return (
        type(mask) in _PLAIN_TYPES
        and mask.dtype in (torch.bool, query.dtype, torch.float32)
        and 2 <= mask.ndim <= query.ndim
        and all(length == whole or length == 1 for length, whole in pairs)
    )


def _is_usual(query: Tensor, key: Tensor, value: Tensor, is_grouped: bool) -> bool:
    """Transforms, subclasses, broadcasts and errors are left to PyTorch's own form."""
    queries, keys = query.shape, key.shape
    return (
        all(type(x) in _PLAIN_TYPES and x.numel() > 0 for x in (query, key, value))
        and query.dtype == key.dtype == value.dtype
        and query.is_floating_point()
        and not is_carried(query.dtype)
        and len(queries) == len(keys) >= 3
        and keys[:-1] == value.shape[:-1]
        and (queries[:-3], queries[-1]) == (keys[:-3], keys[-1])
        and (queries[-3] % keys[-3] == 0 if is_grouped else queries[-3] == keys[-3])
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
    )


def _may_fuse() -> bool:
    """Not where `sdpa_kernel` has left only the composed form. Any fused back end means ours."""
    flags = torch._C
    return bool(
        flags._get_overrideable_sdp_enabled()
        or flags._get_flash_sdp_enabled()
        or flags._get_mem_efficient_sdp_enabled()
        or flags._get_cudnn_sdp_enabled()
    )


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    is_usual = 0 <= dropout < 1 and _may_fuse() and _is_usual(query, key, value, enable_gqa)
    if not is_usual or (mask is not None and (causal or not _fits_scores(mask, query, key))):
        return _composed(
            query, key, value, mask, dropout, causal, scale=scale, enable_gqa=enable_gqa
        )
    seed = torch.randint(2**63 - 1, (), device=query.device) if dropout else None
    problem = query, key, value, mask, seed, dropout, causal, scale
    if torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in problem[:4]):
        return _Attention.apply(*problem)
    return _forward(*problem)[0]


def register_ops() -> list[Any]:
    for op, blanks in ((_forward, _blank_results), (_backward, _blank_gradients)):
        _library.impl(op, blanks, "Meta")
        _library.impl(op, kernel_for(Operation(op, TABLE[op]), False), "PrivateUse1")
    return [_forward, _backward]


# By op and dispatch key.
OVERRIDES: dict[tuple[Any, str], Callable[..., Any]] = {
    (aten.scaled_dot_product_attention.default, key): _attend
    for key in ("PrivateUse1", "AutogradPrivateUse1")
}
