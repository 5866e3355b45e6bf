"""What the ABI owes its users: every op of the C++ headers, and everything that it ever had."""

from __future__ import annotations

import re
from pathlib import Path

from bindings_generator.declarations import Declarations
from bindings_generator.description import Description

OP_HEADERS = ["ops/*.hpp", "nn/*.hpp", "random.hpp", "autodiff.hpp", "compile.hpp"]
FREE_FUNCTION = re.compile(
    r"^(?!Shape |Size |DType |NamedVariables |CompileStats )\w+ (\w+)\(", re.MULTILINE
)


def undescribed_ops(description: Description, include: Path) -> list[str]:
    headers = [path for pattern in OP_HEADERS for path in include.glob(pattern)]
    ops = {name for path in headers for name in FREE_FUNCTION.findall(path.read_text("utf-8"))}
    described = {one.name for family in description.families for one in family.functions}
    return sorted(ops - described)


def signatures(declarations: Declarations) -> set[str]:
    """A line for each function, and one that starts with a keyword for each type and constant."""
    lines = {function.signature() for function in declarations.functions}
    lines |= {f"typedef {callback.signature()}" for callback in declarations.callbacks}
    for name, fields in declarations.structs.items():
        lines.add(f"struct {name} {{{'; '.join(' '.join(one) for one in fields)}}}")
    for members in declarations.enums.values():
        lines |= {f"enum {member} = {value}" for member, value in members.items()}
    return lines
