"""Writes the declarations of winesap-sys."""

from __future__ import annotations

from bindings_generator import NOTICE
from bindings_generator.declarations import Declarations, Prototype

NUMBERS = {
    "int32_t": "i32",
    "int64_t": "i64",
    "uint64_t": "u64",
    "size_t": "usize",
    "double": "f64",
    "char": "c_char",
    "void": "c_void",
}


def rust_type(c_type: str) -> str:
    # Each part but the last is what a pointer points to.
    parts = c_type.split("*")
    base = parts[0].replace("const", "").strip()
    text = NUMBERS.get(base, base)
    for part in parts[:-1]:
        text = f"*{'const' if 'const' in part.split() else 'mut'} {text}"
    return text


def signature(function: Prototype) -> str:
    listed = ", ".join(
        f"{'this' if one.name == 'self' else one.name}: {rust_type(one.type)}"
        for one in function.parameters
    )
    return f"({listed})" + (
        "" if function.result == "void" else f" -> {rust_type(function.result)}"
    )


def write_sys(declarations: Declarations) -> str:
    items = [
        f"// {NOTICE}\n\nuse std::ffi::{{c_char, c_void}};\n",
        f"pub const WINESAP_ABI_VERSION: i32 = {declarations.abi_version};\n",
    ]
    for name, members in declarations.enums.items():
        constants = (f"pub const {member}: {name} = {at};\n" for member, at in members.items())
        items.append(f"pub type {name} = i32;\n{''.join(constants)}")
    items += [
        f"#[repr(C)]\npub struct {name} {{ _opaque: [u8; 0] }}\n" for name in declarations.handles
    ]
    for name, fields in declarations.structs.items():
        listed = "".join(f"pub {one.name}: {rust_type(one.type)},\n" for one in fields)
        items.append(
            f"#[repr(C)]\n#[derive(Clone, Copy, Debug)]\npub struct {name} {{\n{listed}}}\n"
        )
    for callback in declarations.callbacks:
        pointer = f'unsafe extern "C" fn{signature(callback)}'
        items.append(f"pub type {callback.name} = Option<{pointer}>;\n")
    functions = "".join(f"pub fn {one.name}{signature(one)};\n" for one in declarations.functions)
    return "\n".join([*items, f'unsafe extern "C" {{\n{functions}}}\n'])
