"""Roots, exponentials and trigonometry, and the parts of numbers, which are all real here."""

from __future__ import annotations

import math
from collections.abc import Callable

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap.keras._backend.operands import (
    Binary,
    Data,
    Unary,
    common_dtype,
    floating,
    floating_pair,
    on_floats,
    on_tensor,
    promoted,
    tensor,
    widened,
)


def _on_two_floats(op: Callable[[Operand, Operand], Array]) -> Binary:
    return lambda x1, x2: op(*floating_pair(x1, x2))


def _rounded_once(steps: Callable[[Array], Array]) -> Unary:
    return on_floats(lambda x: tensor(steps(widened(x)), x.dtype))


arccos = on_floats(_core.acos)
arccosh = on_floats(_core.acosh)
arcsin = on_floats(_core.asin)
arcsinh = on_floats(_core.asinh)
arctan = on_floats(_core.atan)
arctanh = on_floats(_core.atanh)
cos = on_floats(_core.cos)
cosh = on_floats(_core.cosh)
exp = on_floats(_core.exp)
expm1 = on_floats(_core.expm1)
i0 = on_floats(_core.i0)
log = on_floats(_core.log)
log10 = on_floats(_core.log10)
log1p = on_floats(_core.log1p)
log2 = on_floats(_core.log2)
sin = on_floats(_core.sin)
sinh = on_floats(_core.sinh)
sqrt = on_floats(_core.sqrt)
tan = on_floats(_core.tan)
tanh = on_floats(_core.tanh)

exp2 = on_floats(_core.exp2)
cbrt = on_floats(_core.cbrt)
sinc = on_floats(_core.sinc)
deg2rad = _rounded_once(lambda x: x * (math.pi / 180))
rad2deg = _rounded_once(lambda x: x * (180 / math.pi))

arctan2 = _on_two_floats(_core.atan2)
hypot = _on_two_floats(_core.hypot)
logaddexp = _on_two_floats(_core.logaddexp)
nextafter = _on_two_floats(_core.nextafter)

real = conj = conjugate = on_tensor(ws.positive)
imag = on_tensor(ws.imag)
angle = on_floats(lambda x: _core.atan2(0.0, x))


def logaddexp2(x1: Data, x2: Data) -> Array:
    return _core.logaddexp2(*map(floating, promoted(x1, x2)))


def ldexp(x1: Data, x2: Data) -> Array:
    x, exponent = tensor(x1), tensor(x2)
    return _core.ldexp(floating(tensor(x, common_dtype(x, exponent))), exponent)
