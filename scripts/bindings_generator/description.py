"""Reads the .api files. bindings/api/README.md has their syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bindings_generator.names import NAMESPACES, snake_case

ENUM = re.compile(r"enum (\w+) ([\w:]+): (.+)")
ENTRY = re.compile(r"([\w, ]+)\(([^)]*)\)(?: -> (.+?))?(?: => (.+))?")
PARAMETER = re.compile(r"([\w?\[\]]+) (\w+)(?: = ([^,}]+))?")


@dataclass(frozen=True)
class Value:
    """A parameter or a result."""

    kind: str
    name: str
    default: str | None = None


@dataclass(frozen=True)
class Enum:
    name: str
    cpp: str
    members: list[str]
    doc: str


@dataclass(frozen=True)
class Function:
    name: str
    namespace: str
    # The kind that it is a member of. Its first parameter is then `self`.
    owner: str | None
    parameters: list[Value]
    results: list[Value]
    expression: str
    doc: str
    flags: dict[str, str]

    @property
    def c_name(self) -> str:
        prefix = f"{self.owner}_" if self.owner else NAMESPACES[self.namespace].c_prefix
        return f"winesap_{prefix}{snake_case(self.name)}"


@dataclass
class Family:
    """The content of one file."""

    name: str
    namespace: str = ""
    functions: list[Function] = field(default_factory=list)
    enums: list[Enum] = field(default_factory=list)

    @property
    def wrapped(self) -> list[Function]:
        return [function for function in self.functions if "raw" not in function.flags]


def read_flags(text: str) -> dict[str, str]:
    return dict(re.findall(r"@(\w+)=?(\w*)", text))


def read_results(text: str | None) -> list[Value]:
    pairs = [part.partition(" ") for part in text.split(", ")] if text else []
    return [Value(kind, name or "result") for kind, _, name in pairs]


def cpp_arguments(parameters: str) -> str:
    """The parameters' names, with those in braces as designated initializers."""
    names = PARAMETER.sub(r"\2", parameters)
    return re.sub(r"\{.*?\}", lambda group: re.sub(r"(\w+)", r".\1 = \1", group[0]), names)


def read_functions(
    line: str, namespace: str, owner: str | None, doc: str, flags: dict[str, str]
) -> Iterator[Function]:
    entry = ENTRY.fullmatch(line)
    if not entry:
        raise ValueError(f"cannot read this entry: {line}")
    names, listed, results, expression = entry.groups()
    parameters = [Value(*found.groups()) for found in PARAMETER.finditer(listed)]
    for name in names.split(", "):
        callee = f"self.{name}" if owner else f"{NAMESPACES[namespace].cpp}::{name}"
        yield Function(
            name,
            namespace,
            owner,
            [Value(owner, "self"), *parameters] if owner else parameters,
            read_results(results),
            expression or f"{callee}({cpp_arguments(listed)})",
            doc.replace("{name}", name),
            flags,
        )


def read_family(path: Path) -> Family:
    family = Family(path.stem)
    section, comment, marks = "", "", ""
    for line in re.sub(r"\n +", " ", path.read_text(encoding="utf-8")).splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("namespace "):
            family.namespace = line.split()[1]
        elif line.split()[0] == "section":
            section = line
        elif line.startswith("///"):
            comment += line[3:]
        elif line.startswith("@"):
            marks = line
        elif not comment:
            raise ValueError(f"{path.name}: this entry has no comment: {line}")
        elif enum := ENUM.fullmatch(line):
            family.enums.append(Enum(enum[1], enum[2], enum[3].split(), comment.strip()))
            comment = ""
        else:
            owner = section.split()[2] if " on " in section else None
            flags = read_flags(f"{section} {marks}")
            family.functions += read_functions(
                line, family.namespace, owner, comment.strip(), flags
            )
            comment, marks = "", ""
    return family


@dataclass(frozen=True)
class Description:
    families: list[Family]
    enums: dict[str, Enum]


def read_description(folder: Path) -> Description:
    files = [read_family(path) for path in sorted(folder.glob("*.api"))]
    enums = {enum.name: enum for file in files for enum in file.enums}
    return Description([file for file in files if file.functions], enums)
