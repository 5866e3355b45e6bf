"""`torch.autocast("winesap")`, with CUDA's lists: products run in 16 bits, what needs range or
sums in 32, and ops that take one dtype in the widest that they are given.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from winesap._core import TorchCastPolicy
from winesap.torch._device.calls import leaves, map_values
from winesap.torch._device.memory import NAME, is_ours
from winesap.torch._table.registry import overloads_of

_NARROW = """_convolution _scaled_dot_product_flash_attention _thnn_fused_gru_cell
_thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc
conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum gru_cell linalg_multi_dot
linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell
scaled_dot_product_attention"""
# CUDA refuses binary_cross_entropy, and widens only the parts of cross_entropy_loss.
_WIDE = """_upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact1d
_upsample_nearest_exact2d _upsample_nearest_exact3d acos asin binary_cross_entropy
binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss cosine_similarity
cross_entropy_loss cumprod cumsum dist erfinv exp expm1 frobenius_norm group_norm
hinge_embedding_loss huber_loss kl_div l1_loss layer_norm linalg_matrix_norm linalg_matrix_sqrth
linalg_vector_norm log log10 log1p log2 log_softmax logsumexp margin_ranking_loss mse_loss
multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss nll_loss2d norm nuclear_norm
pdist poisson_nll_loss pow prod reciprocal renorm rms_norm rsqrt sinh smooth_l1_loss
soft_margin_loss softmax softplus sum tan triplet_margin_loss upsample_bicubic2d upsample_bilinear2d
upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_trilinear3d"""
_WIDEST = """addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot
vdot"""
_TORCHVISION = "deform_conv2d nms ps_roi_align ps_roi_pool roi_align roi_pool"

_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)


def _is_eligible(x: Any) -> bool:
    return is_ours(x) and x.is_floating_point() and x.dtype is not torch.float64


def _dtype_for(policy: TorchCastPolicy, arguments: Sequence[Any]) -> Any:
    if policy is TorchCastPolicy.narrow:
        return torch.get_autocast_dtype(NAME)
    if policy is TorchCastPolicy.wide:
        return torch.float32
    given = {x.dtype for x in leaves(arguments) if _is_eligible(x)}
    return given.pop() if len(given) == 1 else torch.float32


def _cast(values: Any, dtype: torch.dtype) -> Any:
    return map_values(lambda x: x.to(dtype) if _is_eligible(x) else x, values)


def _run(op: Any, policy: TorchCastPolicy, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
        args, kwargs = _cast((args, kwargs), _dtype_for(policy, (args, kwargs)))
        return op(*args, **kwargs)


def policies() -> dict[Any, TorchCastPolicy]:
    lists = {
        TorchCastPolicy.narrow: _NARROW,
        TorchCastPolicy.wide: _WIDE,
        TorchCastPolicy.widest: _WIDEST,
    }
    return {
        op: policy
        for policy, names in lists.items()
        for name in names.split()
        for op in overloads_of(name)
        if not op._schema.is_mutable
    }


def kernel_for(op: Any, policy: TorchCastPolicy) -> Callable[..., Any]:
    """src/pytorch/autocast.cpp does the same for the usual call."""
    return functools.partial(_run, op, policy)


def _run_torchvision(name: str, /, *args: Any) -> Any:
    results = _run(getattr(torch.ops.torchvision, name).default, TorchCastPolicy.wide, *args)
    return _cast(results, args[0].dtype)


def torchvision_kernels() -> dict[str, Callable[..., Any]]:
    """By name, so that they can be registered before torchvision defines its ops.

    As its own for CUDA, they compute in float32, and give the dtype of the first argument.
    """
    return {name: functools.partial(_run_torchvision, name) for name in _TORCHVISION.split()}
