"""How each kind of value looks in C#. In a template, `#` stands for the value's name."""

from __future__ import annotations

from typing import NamedTuple

from bindings_generator.description import Description
from bindings_generator.names import HANDLES, pascal_case


class Input(NamedTuple):
    type: str
    # The arguments of the C function.
    arguments: str = "#"


class Result(NamedTuple):
    type: str
    native_types: list[str]
    # With `{0}` and `{1}` for the native values.
    conversion: str = "{0}"


CALLBACKS = {
    "function": "Func<Tensor[], Tensor[]>",
    "objective": "Func<Tensor[], Tensor>",
    "loss": "Func<Tensor>",
    "branch": "Func<Tensor[]>",
    "transform": "Func<Tensor, Tensor>",
    "criterion": "Func<Tensor, Tensor, Tensor>",
}

PLAIN_INPUTS = {
    "bool": Input("bool"),
    "int": Input("long"),
    "int32": Input("long"),
    "axis": Input("long"),
    "uint": Input("ulong"),
    "real": Input("double"),
    "int?": Input("long?", "call.CopyIfGiven(#)"),
    "uint?": Input("ulong?", "call.CopyIfGiven(#)"),
    "real?": Input("double?", "call.CopyIfGiven(#)"),
    "ints": Input("long[]", "call.Copy(#), (nuint)#.Length"),
    "axes": Input("long[]", "call.Copy(#), (nuint)#.Length"),
    "reals": Input("double[]", "call.Copy(#), (nuint)#.Length"),
    "size2d": Input("Size2d", "((Size2d)#).ToNative()"),
    "size2d?": Input("Size2d?", "call.CopyIfGiven(#?.ToNative())"),
    "scalar": Input("Scalar", "((Scalar)#).ToNative()"),
    "operand": Input("Operand", "#.ToNative(call)"),
    "text": Input("string", "call.Copy(#)"),
    "path": Input("string", "call.Copy(#)"),
    "activation": Input("string", "call.Copy(#)"),
    "state": Input(
        "IReadOnlyDictionary<string, Tensor>",
        "call.CopyNames(#), call.HoldAll([.. #.Values]), (nuint)#.Count",
    ),
    "device": Input("Device", "Device.Require(#)"),
    "device?": Input("Device?", "#?.Pointer ?? 0"),
}

PLAIN_RESULTS = {
    "bool": Result("bool", ["bool"]),
    "int": Result("long", ["long"]),
    "uint": Result("ulong", ["ulong"]),
    "real": Result("double", ["double"]),
    "text": Result("string", ["byte*"], "Results.Take({0})"),
    "texts": Result("string[]", ["winesap_texts"], "Results.Take({0})"),
    "tensor[]": Result("Tensor[]", ["winesap_tensors"], "Results.Take({0})"),
    "variable[]": Result("Parameter[]", ["winesap_variables"], "Results.Take({0})"),
    "state": Result(
        "Dictionary<string, Tensor>", ["winesap_texts", "winesap_tensors"], "Results.Take({0}, {1})"
    ),
    "named_variables": Result(
        "(string name, Parameter parameter)[]",
        ["winesap_texts", "winesap_variables"],
        "Results.Take({0}, {1})",
    ),
}


def enum_name(kind: str) -> str:
    return "ScalarType" if kind == "dtype" else pascal_case(kind)


def inputs(description: Description) -> dict[str, Input]:
    table = {kind: Input(enum_name(kind), "(int)#") for kind in description.enums}
    for kind, handle in HANDLES.items():
        table[kind] = Input(handle.csharp, "call.Hold(#)")
        table[f"{kind}?"] = Input(f"{handle.csharp}?", "call.HoldIfGiven(#)")
        table[f"{kind}[]"] = Input(f"{handle.csharp}[]", "call.HoldAll(#), (nuint)#.Length")
    for kind, delegate in CALLBACKS.items():
        table[kind] = table[f"kept_{kind}"] = Input(delegate, "call.Own(Callback.From(#))")
    return table | PLAIN_INPUTS


def results(description: Description) -> dict[str, Result]:
    table = dict(PLAIN_RESULTS)
    for kind, handle in HANDLES.items():
        table[kind] = Result(handle.csharp, ["nint"], f"new {handle.csharp}({{0}})")
    for kind in description.enums:
        table[kind] = Result(enum_name(kind), ["int"], f"({enum_name(kind)}){{0}}")
    return table
