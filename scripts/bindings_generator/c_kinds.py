"""How each kind of value crosses the C ABI. In a template, `#` stands for the value's name."""

from __future__ import annotations

from typing import NamedTuple

from bindings_generator.description import Description
from bindings_generator.names import HANDLES


class Input(NamedTuple):
    declaration: str
    # The C++ value.
    conversion: str = "#"


# The signature that a callback has in C++, and the words for it in the header.
CALLBACKS = {
    "function": ("Function", "maps tensors to tensors"),
    "objective": ("Objective", "gives one tensor"),
    "loss": ("Loss", "gets no tensor and gives one"),
    "branch": ("Branch", "gets no tensor"),
    "transform": ("Transform", "gets one tensor and gives one"),
    "criterion": ("Criterion", "gets two tensors and gives one"),
}

MODULE_CLASSES = {
    "module": ("Module", "a module"),
    "layer": ("Layer", "a layer with one input and one output"),
    "recurrent": ("RNN", "a recurrent layer"),
    "attention": ("MultiheadAttention", "a MultiheadAttention"),
    "encoder": ("TransformerEncoderLayer", "a TransformerEncoderLayer"),
    "decoder": ("TransformerDecoderLayer", "a TransformerDecoderLayer"),
}

PLAIN_INPUTS = {
    "bool": Input("bool #"),
    "int": Input("int64_t #"),
    "uint": Input("uint64_t #"),
    "real": Input("double #"),
    "int32": Input("int64_t #", 'narrowed(#, "#")'),
    "axis": Input("int64_t #", 'narrowed(#, "#")'),
    "int?": Input("const int64_t* #", "if_given(#)"),
    "uint?": Input("const uint64_t* #", "if_given(#)"),
    "real?": Input("const double* #", "if_given(#)"),
    "ints": Input("const int64_t* #, size_t #_count", 'to_vector(#, #_count, "#")'),
    "reals": Input("const double* #, size_t #_count", 'to_vector(#, #_count, "#")'),
    "axes": Input("const int64_t* #, size_t #_count", 'to_axes(#, #_count, "#")'),
    "size2d": Input("winesap_size2d #", "Size2d(#.height, #.width)"),
    "size2d?": Input("const winesap_size2d* #", "size_if_given(#)"),
    "scalar": Input("winesap_scalar #", 'to_scalar(#, "#")'),
    "operand": Input("winesap_operand #", 'to_operand(#, "#")'),
    "text": Input("const char* #", 'to_text(#, "#")'),
    "path": Input("const char* #", 'to_text(#, "#")'),
    "activation": Input("const char* #", 'named_activation(to_text(#, "#"))'),
    "state": Input(
        "const char* const* #_names, winesap_tensor* const* #, size_t #_count",
        'to_state(#_names, #, #_count, "#")',
    ),
    "tensor?": Input("winesap_tensor* #", "tensor_if_given(#)"),
    "variable?": Input("winesap_variable* #", "value_if_given(#)"),
    "scheduler?": Input("winesap_scheduler* #", "value_if_given(#)"),
    "device?": Input("winesap_device* #", "device_or_default(#)"),
    "generator?": Input("winesap_generator* #", "generator_or_default(#)"),
    "optimizer": Input("winesap_optimizer* #", '(*required(#, "#"))'),
}

PLAIN_RESULTS = {
    "bool": "bool* #",
    "int": "int64_t* #",
    "uint": "uint64_t* #",
    "real": "double* #",
    "text": "const char** #",
    "texts": "winesap_texts* #",
    "tensor[]": "winesap_tensors* #",
    "variable[]": "winesap_variables* #",
    "state": "winesap_texts* #_names, winesap_tensors* #",
    "named_variables": "winesap_texts* #_names, winesap_variables* #",
}


def inputs(description: Description) -> dict[str, Input]:
    table = {}
    for kind, handle in HANDLES.items():
        table[kind] = Input(f"{handle.c}* #", 'required(#, "#")')
        table[f"{kind}[]"] = Input(
            f"{handle.c}* const* #, size_t #_count", 'values_of(#, #_count, "#")'
        )
    for kind, (name, words) in MODULE_CLASSES.items():
        table[kind] = Input("winesap_module* #", f'module_of<nn::{name}>(#, "#", "{words}")')
    for kind, (signature, _) in CALLBACKS.items():
        callback = Input("winesap_function* #", f'to_{signature.lower()}(#, "#")')
        table[kind] = table[f"kept_{kind}"] = callback
    for kind in description.enums:
        table[kind] = Input(f"winesap_{kind} #", f'to_{kind}(#, "#")')
    return table | PLAIN_INPUTS


def results(description: Description) -> dict[str, str]:
    handles = {kind: f"{handle.c}** #" for kind, handle in HANDLES.items()}
    enums = {kind: f"winesap_{kind}* #" for kind in description.enums}
    return handles | enums | PLAIN_RESULTS
