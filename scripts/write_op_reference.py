#!/usr/bin/env python3
"""Writes docs/ops.md from the signatures and docstrings of the installed package."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import winesap

PAGE = Path(__file__).resolve().parent.parent / "docs/ops.md"
HEADER = """# Op reference

Every public function and class of the Python package. `help()` gives the types and the details.
The C++ headers in `include/winesap` use the same names. `scripts/write_op_reference.py` writes
this page.
"""


def describe_call(member: Callable[..., object]) -> str:
    if inspect.isclass(member) and not inspect.isfunction(member.__init__):
        return ""
    signature = inspect.signature(member)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    call = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return call.replace("DType.", "")


def summarize(member: object) -> str:
    return " ".join((inspect.getdoc(member) or "").partition("\n\n")[0].split())


def sections(module: ModuleType) -> Iterator[str]:
    own = [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__
    ]
    names = sorted(
        getattr(module, "__all__", [name for name in own if name[0] != "_"]), key=str.lower
    )
    members = {name: getattr(module, name) for name in names}
    yield f"## {module.__name__}\n\n| Name | Meaning |\n|---|---|"
    for name, member in members.items():
        if inspect.isfunction(member) or (inspect.isclass(member) and member.__doc__):
            yield f"| `{name}{describe_call(member)}` | {summarize(member)} |"
    yield ""
    for member in members.values():
        if inspect.ismodule(member):
            yield from sections(member)


def render() -> str:
    return "\n".join([HEADER, *sections(winesap)])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
