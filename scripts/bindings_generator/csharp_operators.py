"""Writes the operators of tensors.

Each pair of types has an overload, as F# applies no conversion to an operator's arguments. There is
no `==`, which must compare references for collections to work; `eq` compares elements.
"""

from __future__ import annotations

from bindings_generator.csharp import nest
from bindings_generator.csharp_native import PREAMBLE

UNARY = {"-": "negative", "~": "bitwise_invert"}
BINARY = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "%": "remainder",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "^": "bitwise_xor",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
PAIRS = [
    "Tensor a, Tensor b",
    "Tensor a, long b",
    "Tensor a, double b",
    "long a, Tensor b",
    "double a, Tensor b",
]


def define(symbol: str, op: str, parameters: str, arguments: str) -> str:
    return (
        f'/// <inheritdoc cref="torch.{op}"/>\n'
        f"public static Tensor operator {symbol}({parameters}) => torch.{op}({arguments});\n"
    )


def write_operators() -> str:
    members = [define(symbol, op, "Tensor x", "x") for symbol, op in UNARY.items()]
    members += [define(symbol, op, pair, "a, b") for symbol, op in BINARY.items() for pair in PAIRS]
    return f"{PREAMBLE}namespace Winesap;\n\n{nest('Tensor', members)}"
