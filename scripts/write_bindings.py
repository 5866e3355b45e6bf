#!/usr/bin/env python3
"""Writes the generated parts of the C, C# and Rust bindings from bindings/api."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from bindings_generator import c_header, cpp, csharp, csharp_native, promises, rust, rust_sys
from bindings_generator.csharp_operators import write_operators
from bindings_generator.declarations import Declarations, read_declarations
from bindings_generator.description import Description, read_description
from bindings_generator.names import pascal_case

ROOT = Path(__file__).resolve().parent.parent
API = ROOT / "bindings/api"
SYMBOLS = ROOT / "bindings/c/symbols.txt"
CPP = ROOT / "bindings/c/src/generated"
CSHARP = ROOT / "bindings/dotnet/Winesap/Generated"
RUST = ROOT / "bindings/rust/winesap/src/generated"


def formatted(path: Path, text: str) -> str:
    if path.suffix == ".rs":
        command = ["rustfmt", "--edition", "2024"]
    elif path.suffix in (".h", ".hpp", ".cpp"):
        command = [shutil.which("clang-format-19") or "clang-format", f"--assume-filename={path}"]
    else:
        return text
    return subprocess.check_output(command, input=text, text=True)


def render(description: Description, header: str, declarations: Declarations) -> dict[Path, str]:
    files = {
        ROOT / "bindings/c/include/winesap.h": header,
        SYMBOLS: "".join(f"{line}\n" for line in sorted(promises.signatures(declarations))),
        CPP / "enums.hpp": cpp.write_enums(description),
        CPP / "frees.cpp": cpp.write_frees(),
        CSHARP / "Native.g.cs": csharp_native.write_native(declarations),
        CSHARP / "Operators.g.cs": write_operators(),
        CSHARP / "Enums.g.cs": csharp.write_enums(description),
        ROOT / "bindings/rust/winesap-sys/src/generated.rs": rust_sys.write_sys(declarations),
        RUST / "enums.rs": rust.write_enums(description),
        RUST / "mod.rs": rust.write_index(description),
    }
    for family in description.families:
        files[CPP / f"{family.name}.cpp"] = cpp.write_family(family, description)
        files[CSHARP / f"{pascal_case(family.name)}.g.cs"] = csharp.write_family(
            family, description
        )
        files[RUST / f"{family.name}.rs"] = rust.write_family(family, description)
    return {path: formatted(path, text) for path, text in files.items()}


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def find_faults(description: Description, declarations: Declarations) -> list[str]:
    missing = promises.undescribed_ops(description, ROOT / "include/winesap")
    broken = set(read(SYMBOLS).splitlines()) - promises.signatures(declarations)
    return [f"the op {name} has no entry in bindings/api" for name in missing] + [
        f"{line} is gone or has changed; keep it, and add a function with a new name"
        for line in sorted(broken)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    arguments = parser.parse_args()

    description = read_description(API)
    header = c_header.write_header(description, read(API / "core.h.in"))
    declarations = read_declarations(header)
    faults = find_faults(description, declarations)
    if not faults:
        files = {path: "" for folder in (CPP, CSHARP, RUST) for path in folder.glob("*")}
        files |= render(description, header, declarations)
        for path, text in files.items():
            if read(path) == text:
                continue
            if arguments.check:
                faults.append(f"{path.relative_to(ROOT)} is out of date: run {sys.argv[0]}")
            elif text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            else:
                path.unlink()
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
