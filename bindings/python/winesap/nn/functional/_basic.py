"""Dense layers, activations, norms and attention."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array, Variable
from winesap._core import DType
from winesap._numbers import is_traced
from winesap._shapes import Ints, as_ints
from winesap._views import writes_in_place
from winesap.errors import UsageError


def linear(input: Array, weight: Array, bias: Array | None = None) -> Array:
    """input @ weight.T + bias, for a weight of [out features, in features]."""
    return _core.linear(input, weight, bias)


def embedding(input: Array, weight: Array, padding_idx: int | None = None) -> Array:
    """The rows of `weight` at `input`. The row `padding_idx` gets no gradient."""
    return _core.embedding(input, weight, padding_idx)


def one_hot(tensor: Array, num_classes: int = -1) -> Array:
    """Adds a last axis of int64 with a 1 at each label. With no count, it reads the largest."""
    count = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    return _core.one_hot(tensor, count, DType.int64)


@writes_in_place
def dropout(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Array:
    """Zeroes each element with the probability `p`, and scales up the rest."""
    return _stored(input, _core.dropout(input, p, training), inplace)


def _stored(input: Array, result: Array, inplace: bool) -> Array:
    if not inplace:
        return result
    input._assign(result)
    return input


@writes_in_place
def relu(input: Array, inplace: bool = False) -> Array:
    """max(input, 0)."""
    return _stored(input, _core.relu(input), inplace)


@writes_in_place
def leaky_relu(input: Array, negative_slope: float = 0.01, inplace: bool = False) -> Array:
    """`input`, times `negative_slope` where it is negative."""
    return _stored(input, _core.leaky_relu(input, negative_slope), inplace)


@writes_in_place
def elu(input: Array, alpha: float = 1.0, inplace: bool = False) -> Array:
    """`input`, or alpha * (exp(input) - 1) where it is negative."""
    return _stored(input, _core.elu(input, alpha), inplace)


@writes_in_place
def silu(input: Array, inplace: bool = False) -> Array:
    """input * sigmoid(input)."""
    return _stored(input, _core.silu(input), inplace)


def gelu(input: Array, approximate: str = "none") -> Array:
    """`input` times the normal distribution function, or its "tanh" approximation."""
    if approximate not in ("none", "tanh"):
        raise UsageError(f"gelu: approximate is 'none' or 'tanh', not {approximate!r}")
    return _core.gelu(input, approximate == "tanh")


def sigmoid(input: Array) -> Array:
    """1 / (1 + exp(-input))."""
    return _core.sigmoid(input)


def tanh(input: Array) -> Array:
    """The hyperbolic tangent."""
    return _core.tanh(input)


def softplus(input: Array, beta: float = 1.0, threshold: float = 20.0) -> Array:
    """log(1 + exp(beta * input)) / beta."""
    return _core.softplus(input, beta, threshold)


def softmax(input: Array, dim: int = -1) -> Array:
    """Exponentials that sum to 1 along `dim`."""
    return _core.softmax(input, dim)


def log_softmax(input: Array, dim: int = -1) -> Array:
    """The logarithm of `softmax`, without underflow."""
    return _core.log_softmax(input, dim)


@writes_in_place
def batch_norm(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Array:
    """Normalizes each channel. In training it uses the batch, and updates the running arrays."""
    given = running_mean, running_var
    mean, variance = (x if x is None or isinstance(x, Variable) else Variable(x) for x in given)
    output = _core.batch_norm(input, mean, variance, weight, bias, training, momentum, eps)
    for array, variable in zip(given, (mean, variance), strict=True):
        if training and type(array) is Array and variable is not None:
            array._assign(variable)
    return output


def layer_norm(
    input: Array,
    normalized_shape: Ints,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """Gives the last axes a mean of 0 and a variance of 1."""
    return _core.layer_norm(input, as_ints(normalized_shape), weight, bias, eps)


def rms_norm(
    input: Array, normalized_shape: Ints, weight: Array | None = None, eps: float | None = None
) -> Array:
    """Gives the last axes a root mean square of 1."""
    return _core.rms_norm(input, as_ints(normalized_shape), weight, eps)


def group_norm(
    input: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """Normalizes each sample over each group of channels."""
    return _core.group_norm(input, num_groups, weight, bias, eps)


def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Array:
    """Attention on [..., heads, length, features]. A bool mask says where a query may look."""
    if scale is not None and is_traced(scale):
        # The kernels take the scale as a constant, and this one changes between calls.
        query, scale = query * scale, 1.0
    return _core.attention(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
