"""The less common activations, and what rearranges or drops whole channels."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap._views import writes_in_place
from winesap.errors import ShapeError
from winesap.nn.functional._basic import _stored


@writes_in_place
def celu(input: Array, alpha: float = 1.0, inplace: bool = False) -> Array:
    """`input`, or alpha * (exp(input / alpha) - 1) where it is negative."""
    return _stored(input, _core.celu(input, alpha), inplace)


@writes_in_place
def selu(input: Array, inplace: bool = False) -> Array:
    """The scaled `elu` of self-normalizing networks."""
    return _stored(input, _core.selu(input), inplace)


@writes_in_place
def mish(input: Array, inplace: bool = False) -> Array:
    """input * tanh(softplus(input))."""
    return _stored(input, _core.mish(input), inplace)


def logsigmoid(input: Array) -> Array:
    """The logarithm of `sigmoid`, without underflow."""
    return _core.logsigmoid(input)


def softsign(input: Array) -> Array:
    """input / (1 + abs(input))."""
    return _core.softsign(input)


@writes_in_place
def hardtanh(
    input: Array, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Array:
    """`input`, limited to a range."""
    return _stored(input, _core.hardtanh(input, min_val, max_val), inplace)


@writes_in_place
def relu6(input: Array, inplace: bool = False) -> Array:
    """`input`, limited to the range from 0 to 6."""
    return _stored(input, _core.relu6(input), inplace)


@writes_in_place
def hardsigmoid(input: Array, inplace: bool = False) -> Array:
    """relu6(input + 3) / 6."""
    return _stored(input, _core.hardsigmoid(input), inplace)


@writes_in_place
def hardswish(input: Array, inplace: bool = False) -> Array:
    """input * hardsigmoid(input)."""
    return _stored(input, _core.hardswish(input), inplace)


def hardshrink(input: Array, lambd: float = 0.5) -> Array:
    """`input`, or 0 where it is within `lambd` of 0."""
    return _core.hardshrink(input, lambd)


def softshrink(input: Array, lambd: float = 0.5) -> Array:
    """`input`, moved towards 0 by up to `lambd`."""
    return _core.softshrink(input, lambd)


def tanhshrink(input: Array) -> Array:
    """input - tanh(input)."""
    return _core.tanhshrink(input)


@writes_in_place
def threshold(input: Array, threshold: float, value: float, inplace: bool = False) -> Array:
    """`input`, or `value` where it is at most `threshold`."""
    return _stored(input, _core.threshold(input, threshold, value), inplace)


def glu(input: Array, dim: int = -1) -> Array:
    """The first half along `dim`, times the sigmoid of the second."""
    return _core.glu(input, dim)


def pixel_shuffle(input: Array, upscale_factor: int) -> Array:
    """Moves channels into blocks of pixels: [..., c * r * r, h, w] to [..., c, h * r, w * r]."""
    return _core.pixel_shuffle(input, upscale_factor)


def pixel_unshuffle(input: Array, downscale_factor: int) -> Array:
    """The inverse of `pixel_shuffle`."""
    return _core.pixel_unshuffle(input, downscale_factor)


def softmin(input: Array, dim: int = -1) -> Array:
    """The `softmax` of the negated input."""
    return _core.softmax(-input, dim)


def prelu(input: Array, weight: Array) -> Array:
    """`leaky_relu` with one slope, or one for each channel, in `weight`."""
    return _core.prelu(input, weight)


def _drop_channels(axes: int, input: Array, p: float, training: bool, inplace: bool) -> Array:
    if input.ndim == axes + 1:
        return _stored(input, _core.channel_dropout(input[None], p, training)[0], inplace)
    if input.ndim != axes + 2:
        raise ShapeError(f"dropout{axes}d: {input.shape} is not [batch, channels] and {axes} more")
    return _stored(input, _core.channel_dropout(input, p, training), inplace)


@writes_in_place
def dropout1d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Array:
    """Zeroes whole channels of [batch, channels, length]."""
    return _drop_channels(1, input, p, training, inplace)


@writes_in_place
def dropout2d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Array:
    """Zeroes whole channels of [batch, channels, height, width]."""
    return _drop_channels(2, input, p, training, inplace)


@writes_in_place
def dropout3d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Array:
    """Zeroes whole channels of [batch, channels, depth, height, width]."""
    return _drop_channels(3, input, p, training, inplace)
