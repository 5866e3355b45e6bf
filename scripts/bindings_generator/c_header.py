"""Writes winesap.h."""

from __future__ import annotations

import textwrap

from bindings_generator import NOTICE, c_kinds
from bindings_generator.description import Description, Enum, Function
from bindings_generator.names import HANDLES, snake_case

HANDLE_DOCS = {
    "winesap_device": "An open device. It lasts as long as the process, and has only one handle.",
    "winesap_tensor": "An immutable array on a device. The work behind it runs when it is read.",
    "winesap_variable": "A tensor that can be replaced: a parameter, a running mean or a counter.",
    "winesap_generator": "A seed and a count of draws.",
    "winesap_function": "A callback with its context.",
    "winesap_compiled": "A function that is traced once and replayed.",
    "winesap_module": "A tree of named variables, and most often a layer that computes with them.",
    "winesap_optimizer": "The rule and the state that update parameters from their gradients.",
    "winesap_scheduler": "Sets an optimizer's learning rate from a count of steps.",
    "winesap_plateau": "Lowers an optimizer's learning rate when a metric stalls.",
    "winesap_dataset": "Samples, and the transforms that a batch of them goes through.",
    "winesap_loader": "A place in the batches of a data set.",
}
OWNED_HANDLES = [name for name in HANDLE_DOCS if name != HANDLES["device"].c]


def comment(text: str) -> str:
    return "".join(f"/// {line}\n" for line in textwrap.wrap(text, 96, break_on_hyphens=False))


def constant(enum: Enum, member: str) -> str:
    return f"WINESAP_{enum.name}_{snake_case(member)}".upper()


def prototype(function: Function, description: Description) -> str:
    inputs, results = c_kinds.inputs(description), c_kinds.results(description)
    parts = [inputs[one.kind].declaration.replace("#", one.name) for one in function.parameters]
    parts += [results[one.kind].replace("#", one.name) for one in function.results]
    return f"winesap_status {function.c_name}({', '.join(parts) or 'void'})"


def remarks(function: Function) -> str:
    """What C's types do not say."""
    notes = [function.doc]
    for one in function.parameters:
        if callback := c_kinds.CALLBACKS.get(one.kind.removeprefix("kept_")):
            notes.append(f"`{one.name}` {callback[1]}.")
    if optional := [one.name for one in function.parameters if one.kind.endswith("?")]:
        notes.append(f"May be NULL: {', '.join(optional)}.")
    usual = [one for one in function.parameters if one.default not in (None, "none")]
    if usual:
        notes.append(f"Usual values: {', '.join(f'{one.name} {one.default}' for one in usual)}.")
    return " ".join(notes)


def declare_enum(enum: Enum) -> str:
    members = "".join(f"{constant(enum, name)} = {at},\n" for at, name in enumerate(enum.members))
    return f"{comment(enum.doc)}typedef int32_t winesap_{enum.name};\nenum {{\n{members}}};\n"


def declare_handle(name: str) -> str:
    free = f"WINESAP_API void {name}_free({name}* self);\n" if name in OWNED_HANDLES else ""
    return f"{comment(HANDLE_DOCS[name])}typedef struct {name} {name};\n{free}"


def write_header(description: Description, template: str) -> str:
    functions = []
    for family in description.families:
        functions.append(f"// ---- {family.name.replace('_', ' ').capitalize()} ----\n")
        for function in family.functions:
            declaration = f"WINESAP_API {prototype(function, description)};\n"
            functions.append(comment(remarks(function)) + declaration)
    return f"// {NOTICE}\n\n" + (
        template.replace("@ENUMS@", "\n".join(map(declare_enum, description.enums.values())))
        .replace("@HANDLES@", "\n".join(map(declare_handle, HANDLE_DOCS)))
        .replace("@FUNCTIONS@", "\n".join(functions))
    )
