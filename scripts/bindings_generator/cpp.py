"""Writes the C++ behind the generated functions of winesap.h."""

from __future__ import annotations

import re

from bindings_generator import NOTICE, c_kinds
from bindings_generator.c_header import OWNED_HANDLES, constant, prototype
from bindings_generator.description import Description, Enum, Family, Function

PREAMBLE = f"""// {NOTICE}
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

"""
# Text in quotes, an argument as C gave it, or a name that is not a member, a scope or a callee.
TOKEN = re.compile(r'"[^"]*"|\$\w+|(?<![\w.:])[a-z]\w*\b(?![(:<])')


def converted_expression(function: Function, description: Description) -> str:
    inputs = c_kinds.inputs(description)
    conversions = {
        one.name: inputs[one.kind].conversion.replace("#", one.name) for one in function.parameters
    }
    return TOKEN.sub(
        lambda token: conversions.get(token[0], token[0].removeprefix("$")), function.expression
    )


def statements(function: Function, description: Description) -> list[str]:
    results = c_kinds.results(description)
    places = [
        [part.split()[-1] for part in results[one.kind].replace("#", one.name).split(", ")]
        for one in function.results
    ]
    lines = [f'clear_result({name}, "{name}");' for names in places for name in names]
    if "locked" in function.flags:
        lines.append("const GraphLock lock;")
    expression = converted_expression(function, description)
    if not places:
        return [*lines, f"{expression};"]
    if len(places) == 1:
        return [*lines, f"give({', '.join(places[0])}, {expression});"]
    values = [f"the_{one.name}" for one in function.results]
    lines.append(f"const auto [{', '.join(values)}] = {expression};")
    return lines + [f"give({', '.join(names)}, {value});" for names, value in zip(places, values)]


def define(function: Function, description: Description) -> str:
    body = "\n".join(statements(function, description))
    return (
        f"{prototype(function, description)} {{\nreturn guard(__func__, [&] {{\n{body}\n}});\n}}\n"
    )


def write_family(family: Family, description: Description) -> str:
    return PREAMBLE + "\n".join(define(function, description) for function in family.functions)


def write_frees() -> str:
    frees = (f"void {name}_free({name}* self) {{ delete self; }}\n" for name in OWNED_HANDLES)
    return f'// {NOTICE}\n#include "handles.hpp"\n\n' + "".join(frees)


def convert_enum(enum: Enum) -> str:
    """By name, so that the ABI's values do not depend on the order of the C++ enum."""
    pairs = [(constant(enum, member), f"{enum.cpp}::{member}") for member in enum.members]
    inwards = "".join(f"case {c}: return {cpp};\n" for c, cpp in pairs)
    outwards = "".join(f"case {cpp}: *result = {c}; break;\n" for c, cpp in pairs)
    return f"""inline {enum.cpp} to_{enum.name}(winesap_{enum.name} value, const char* name) {{
switch (value) {{
{inwards}default: refuse(name, "is not a winesap_{enum.name}");
}}
}}

inline void give(winesap_{enum.name}* result, {enum.cpp} value) {{
switch (value) {{
{outwards}}}
}}
"""


def write_enums(description: Description) -> str:
    body = "\n".join(map(convert_enum, description.enums.values()))
    return f"""// {NOTICE}
#pragma once

#include "errors.hpp"
#include "winesap/winesap.hpp"

namespace winesap::c {{

{body}
}}  // namespace winesap::c
"""
