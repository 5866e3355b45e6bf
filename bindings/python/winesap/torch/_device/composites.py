"""Ops that the device runs as other ops of PyTorch's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table

from winesap.torch._device import ctc
from winesap.torch._device.moves import can_take_data
from winesap.torch._device.tape import composite
from winesap.torch._table.registry import find_ops, is_composite

aten = torch.ops.aten


def _by_positions(op: Any, x: Any, indices: Sequence[Any], *args: Any) -> Any:
    """Indexing with masks, whose positions are first read from the device."""
    positions: list[Any] = []
    for index in indices:
        if index is None or index.dtype not in (torch.bool, torch.uint8):
            positions.append(index)
            continue
        covered = x.shape[len(positions) : len(positions) + index.ndim]
        if index.shape != covered:
            raise IndexError(f"a mask of shape {list(index.shape)} does not fit {list(covered)}")
        positions += index.nonzero().unbind(1)
    has_changed = any(new is not old for new, old in zip(positions, indices, strict=False))
    return op(x, positions, *args) if has_changed else NotImplemented


def _equal(a: Any, b: Any) -> bool:
    return bool(a.shape == b.shape and (a == b).all().item())


def _isin_by_sorting(x: Any, members: Any, **options: bool) -> Any:
    with composite():
        return decomposition_table[aten.isin.Tensor_Tensor](x, members, **options)


def _assert(condition: Any, message: str = "an assertion on a tensor failed") -> None:
    if not condition.item():
        raise RuntimeError(message)


# For an op of the table, these get the arguments that its entry refuses.
REWRITES: dict[Any, Callable[..., Any]] = {
    **{
        op: functools.partial(_by_positions, op)
        for op in (
            aten.index.Tensor,
            aten.index_put.default,
            aten.index_put_.default,
            aten._index_put_impl_.default,
        )
    },
    aten.equal.default: _equal,
    aten.isin.Tensor_Tensor: _isin_by_sorting,
    aten._assert_async.default: _assert,
    aten._assert_async.msg: _assert,
    # Asked before a padded batch becomes a nested tensor, which the device does not have.
    aten._nested_tensor_from_mask_left_aligned.default: lambda x, mask: False,
}


def _as_one_op(op: Any) -> Callable[..., Any]:
    keys = torch._C.DispatchKey
    key = keys.CompositeImplicitAutograd if is_composite(op) else keys.CompositeExplicitAutograd
    if not op.has_kernel_for_dispatch_key(key):
        key = keys.CompositeExplicitAutogradNonFunctional

    def run(*args: Any, **kwargs: Any) -> Any:
        with composite():
            return op._op_dk(key, *args, **kwargs)

    return run


# PyTorch builds their results by writes in place. If those were skipped for a bad index, as a
# user's are, the unfinished result could be read.
_BUILT_IN_PLACE = """
    _pad_circular.default _trilinear.default as_strided_scatter.default
    binary_cross_entropy_with_logits.default block_diag.default diag_embed.default
    diff.default one_hot.default pad_sequence.default soft_margin_loss.default
"""

# By op and dispatch key.
OVERRIDES: dict[tuple[Any, str], Callable[..., Any]] = {
    **ctc.OVERRIDES,
    **{
        (op, key): _as_one_op(op)
        for op in find_ops(_BUILT_IN_PLACE)
        for key in ("PrivateUse1", "AutogradPrivateUse1")
        if key == "PrivateUse1" or is_composite(op)
    },
    (aten._has_compatible_shallow_copy_type.default, "AutogradPrivateUse1"): can_take_data,
    (aten._has_compatible_shallow_copy_type.default, "PrivateUse1"): can_take_data,
}
