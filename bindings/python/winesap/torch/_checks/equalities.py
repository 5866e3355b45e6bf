"""The ops of which PyTorch asks only that some of their lengths be equal.

To find out which sizes an op refuses takes milliseconds, and a model's first step has hundreds of
rules. For these ops, which are most of them, there is nothing to find out.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from winesap.torch._checks.meta import pin
from winesap.torch._table.common import current, is_symbolic

# Beside those that are tagged as pointwise or as reductions. Lengths of 0 and 1 never vary.
_NAMES = frozenset(
    """_log_softmax _safe_softmax _softmax _to_copy addmm baddbmm bmm cat copy cumsum embedding
    empty empty_like empty_permuted fill full full_like hardswish index linear mm native_batch_norm
    native_dropout native_layer_norm new_empty new_full new_ones new_zeros nll_loss_forward ones
    ones_like scalar_tensor stack tril triu zero zeros zeros_like""".split()  # noqa: SIM905
)
# These have no meta kernel in some release, or one that checks less than their entry does.
_CHECKED_BY_ENTRY = frozenset(
    """_ctc_loss _ctc_loss_backward _dirichlet_grad _sample_dirichlet _standard_gamma
    _standard_gamma_grad _weight_norm_interface affine_grid_generator binomial grid_sampler_2d
    poisson torchvision::deform_conv2d torchvision::roi_align torchvision::roi_pool""".split()  # noqa: SIM905
)
_TAGS = [
    getattr(torch.Tag, name) for name in ("pointwise", "reduction") if hasattr(torch.Tag, name)
]


@functools.cache
def _is_listed(op: Any) -> bool:
    name = op._schema.name.removeprefix("aten::").removesuffix("_")
    if name in _CHECKED_BY_ENTRY:
        return True
    # It compares its two bounds.
    return name != "hardtanh" and (name in _NAMES or any(tag in op.tags for tag in _TAGS))


def needs_only_equalities(op: Any, args: Sequence[Any]) -> bool:
    if op is torch.ops.aten.convolution.default:
        # Unless it is transposed, its entry refuses the same kernels and groups as PyTorch.
        return not args[6]
    return _is_listed(op)


def keep_equalities(sizes: Sequence[int]) -> None:
    """Equal sizes that vary are one symbol. This ties a symbol to a fixed size that it equals."""
    fixed = {size for size in sizes if not is_symbolic(size)}
    pin(size for size in sizes if is_symbolic(size) and current(size) in fixed)
