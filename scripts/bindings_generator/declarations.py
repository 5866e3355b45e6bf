"""Reads winesap.h back, so that other languages declare exactly what C does."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple


class Field(NamedTuple):
    type: str
    name: str


class Prototype(NamedTuple):
    result: str
    name: str
    parameters: list[Field]

    def signature(self) -> str:
        return f"{self.name}({', '.join(one.type for one in self.parameters)}) -> {self.result}"


@dataclass(frozen=True)
class Declarations:
    abi_version: int
    # The constants of each integer type.
    enums: dict[str, dict[str, int]]
    handles: list[str]
    structs: dict[str, list[Field]]
    callbacks: list[Prototype]
    functions: list[Prototype]


def read_fields(text: str, separator: str) -> list[Field]:
    parts = [part.strip() for part in text.split(separator)]
    return [Field(*part.rsplit(" ", 1)) for part in parts if part not in ("", "void")]


def read_prototypes(pattern: str, text: str) -> list[Prototype]:
    found = re.findall(pattern + r"\(([^)]*)\);", text)
    return [Prototype(result, name, read_fields(listed, ",")) for result, name, listed in found]


def read_declarations(header: str) -> Declarations:
    text = " ".join(re.sub(r"//.*|^#.*", "", header, flags=re.MULTILINE).split())
    enums = re.findall(r"typedef int32_t (\w+); enum \{(.*?)\}", text)
    structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", text)
    return Declarations(
        int(re.findall(r"#define WINESAP_ABI_VERSION (\d+)", header)[0]),
        {
            name: {member: int(value) for member, value in re.findall(r"(\w+) = (\d+)", body)}
            for name, body in enums
        },
        re.findall(r"typedef struct (\w+) \1;", text),
        {name: read_fields(body, ";") for name, body in structs},
        read_prototypes(r"typedef (\w+) \(\*(\w+)\)", text),
        read_prototypes(r"WINESAP_API ([\w* ]+?) (\w+)", text),
    )
