"""`torch.autocast("winesap")`: products run in 16 bits, and what needs range or sums in 32."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from winesap.torch._device.calls import map_values
from winesap.torch._device.memory import NAME, is_ours
from winesap.torch._table.registry import overloads_of

_NARROW = """_convolution _thnn_fused_gru_cell _thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm
bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum
gru_cell linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell
scaled_dot_product_attention"""
_WIDE = """binary_cross_entropy binary_cross_entropy_with_logits cdist cosine_embedding_loss
cosine_similarity cross_entropy_loss cumprod cumsum exp expm1 group_norm huber_loss kl_div l1_loss
layer_norm linalg_vector_norm log log10 log1p log2 log_softmax logsumexp mse_loss nll_loss
nll_loss2d norm pow prod reciprocal rms_norm rsqrt smooth_l1_loss softmax softplus sum"""

_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)


def _run(op: Any, narrow: bool, /, *args: Any, **kwargs: Any) -> Any:
    dtype = torch.get_autocast_dtype(NAME) if narrow else torch.float32

    def cast(x: Any) -> Any:
        is_eligible = is_ours(x) and x.is_floating_point() and x.dtype is not torch.float64
        return x.to(dtype) if is_eligible else x

    with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
        args, kwargs = map_values(cast, (args, kwargs))
        return op(*args, **kwargs)


def policies() -> dict[Any, bool]:
    """Whether each op runs in autocast's dtype, or else in float32."""
    return {
        op: names is _NARROW
        for names in (_NARROW, _WIDE)
        for name in names.split()
        for op in overloads_of(name)
        if not op._schema.is_mutable
    }


def kernel_for(op: Any, narrow: bool) -> Callable[..., Any]:
    """src/pytorch/autocast.cpp does the same for the usual call."""
    return functools.partial(_run, op, narrow)
