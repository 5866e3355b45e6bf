"""Fourier transforms. Keras passes complex numbers as a pair of real tensors."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap.errors import DTypeError, ShapeError, UsageError
from winesap.keras._backend.operands import Data, floating, tensor

_Pair: TypeAlias = tuple[Array, Array]

_WINDOWS = {"hann": np.hanning, "hamming": np.hamming}


def _as_pair(x: Data) -> _Pair:
    if not isinstance(x, tuple | list) or len(x) != 2:
        raise UsageError("Input `x` should be a tuple of two tensors: real and imaginary")
    real, imag = map(tensor, x)
    if real.shape != imag.shape:
        raise ShapeError(
            "Both the real and imaginary parts should have the same shape, "
            f"and they are {real.shape} and {imag.shape}"
        )
    if not {real.dtype, imag.dtype} <= FLOATING:
        raise DTypeError("At least one tensor in input `x` is not of type float; cast it")
    return real, imag


def _pad_last(x: Array, before: int, after: int, mode: str = "constant") -> Array:
    return ws.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)], mode)


def _with_last_length(x: Array, length: int) -> Array:
    return _pad_last(x[..., :length], 0, max(length - x.shape[-1], 0))


def fft(x: Data) -> _Pair:
    return _core.fft(*_as_pair(x), False)


def _over_two_axes(x: Data, inverse: bool) -> _Pair:
    real, imag = _as_pair(x)
    for _ in range(2):
        real, imag = (part.mT for part in _core.fft(real, imag, inverse))
    return real, imag


def fft2(x: Data) -> _Pair:
    return _over_two_axes(x, inverse=False)


def ifft2(x: Data) -> _Pair:
    return _over_two_axes(x, inverse=True)


def rfft(x: Data, fft_length: int | None = None) -> _Pair:
    given = floating(x)
    length = given.shape[-1] if fft_length is None else fft_length
    signal = _with_last_length(given, length)
    real, imag = _core.fft(signal, ws.zeros_like(signal), False)
    return real[..., : length // 2 + 1], imag[..., : length // 2 + 1]


def irfft(x: Data, fft_length: int | None = None) -> Array:
    half = _as_pair(x)
    length = 2 * (half[0].shape[-1] - 1) if fft_length is None else fft_length
    real, imag = (_with_last_length(part, length // 2 + 1) for part in half)
    # The other half of a real signal's spectrum is the conjugate mirror image.
    mirrored = slice((length - 1) // 2, 0, -1)
    real = _core.concat([real, real[..., mirrored]], -1)
    imag = _core.concat([imag, -imag[..., mirrored]], -1)
    return _core.fft(real, imag, True)[0]


def extract_sequences(x: Data, sequence_length: int, sequence_stride: int) -> Array:
    return _core.sliding_windows(tensor(x), -1, sequence_length, sequence_stride, 1)


def _centred_window(window: Data, length: int, fft_length: int, dtype: DType) -> Array:
    if fft_length < length:
        raise UsageError(
            f"`fft_length` must equal or exceed `sequence_length`, and is {fft_length} < {length}"
        )
    if window is None:
        return _core.full([fft_length], 1, dtype)
    if isinstance(window, str):
        if window not in _WINDOWS:
            raise UsageError(
                f"If a string is passed to `window`, it must be 'hann' or 'hamming', not {window!r}"
            )
        # Spectra use the periodic form, which leaves out the last point.
        window = _WINDOWS[window](length + 1)[:-1]
    weights = tensor(window, dtype)
    if weights.shape != (length,):
        raise ShapeError(
            f"The shape of `window` must be equal to [sequence_length], and is {weights.shape}"
        )
    spare = fft_length - length
    return _pad_last(weights, spare // 2, spare - spare // 2)


def stft(
    x: Data,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    window: Data = "hann",
    center: bool = True,
) -> _Pair:
    signal = tensor(x)
    if signal.dtype not in (DType.float32, DType.float64):
        raise DTypeError(f"Invalid input type {signal.dtype.name}; use `float32` or `float64`")
    weights = _centred_window(window, sequence_length, fft_length, signal.dtype)
    if center:
        signal = _pad_last(signal, fft_length // 2, fft_length // 2, "reflect")
    return rfft(extract_sequences(signal, fft_length, sequence_stride) * weights)


def istft(
    x: Data,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: Data = "hann",
    center: bool = True,
) -> Array:
    frames = irfft(x, fft_length)
    if frames.ndim < 2:
        raise ShapeError("Input `x` must have at least 2 dimensions: frames and frequencies")
    total = fft_length + sequence_stride * (frames.shape[-2] - 1)
    weights = _centred_window(window, sequence_length, fft_length, frames.dtype)
    signal = _core.overlap_add(frames * weights, -2, total, sequence_stride, 1)
    if window is not None:
        squares = _core.broadcast_to(_core.square(weights), frames.shape[-2:])
        coverage = _core.overlap_add(squares, 0, total, sequence_stride, 1)
        signal = signal / _core.where(coverage > 1e-10, coverage, 1)
    start = fft_length // 2 if center else 0
    return signal[..., start : total - start if length is None else start + length]
