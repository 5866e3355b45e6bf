"""Writes the safe Rust functions.

Rust has no default arguments. So `name` takes the required ones, and `name_with` also takes the
only optional one, or a struct of them.
"""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from bindings_generator import NOTICE, rust_kinds
from bindings_generator.description import Description, Enum, Family, Function, Value
from bindings_generator.names import HANDLES, NAMESPACES, pascal_case, snake_case

PREAMBLE = f"// {NOTICE}\n\n"
KEYWORDS = {"where": "r#where"}


def comment(text: str) -> str:
    return "".join(f"/// {line}\n" for line in textwrap.wrap(text, 90, break_on_hyphens=False))


def listed(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


class Writer:
    """Writes the items that one function of the description becomes."""

    def __init__(self, function: Function, description: Description) -> None:
        self.function = function
        self.enums = description.enums
        self.inputs = rust_kinds.inputs(description)
        self.results = rust_kinds.results(description)
        self.name = snake_case(function.name)
        # An axis is always spelled out, as nearly every call gives one.
        self.options = [
            one for one in function.parameters if one.default is not None and one.kind != "axis"
        ]
        self.required = [one for one in function.parameters if one not in self.options]
        owner = HANDLES[function.owner].rust if function.owner else ""
        self.struct = f"{owner}{pascal_case(self.name)}Options" if len(self.options) > 1 else ""

    def default(self, value: Value) -> str:
        text = value.default or ""
        if text == "none":
            return "None"
        if value.kind in self.enums:
            return f"{rust_kinds.enum_name(value.kind)}::{text}"
        if value.kind == "real":
            return repr(float(text))
        return {"ints": "&{}", "reals": "&{}", "size2d": "{}.into()"}.get(value.kind, "{}").format(
            text
        )

    def field_type(self, value: Value) -> str:
        kind = self.inputs[value.kind]
        return kind.field or kind.type.replace("&", "&'a ")

    def borrows_options(self) -> bool:
        return any("'a" in self.field_type(one) for one in self.options)

    def options_struct(self) -> str:
        fields = "".join(
            f"/// By default `{self.default(one)}`.\npub {one.name}: {self.field_type(one)},\n"
            for one in self.options
        )
        defaults = "".join(f"{one.name}: {self.default(one)},\n" for one in self.options)
        declared, elided = ("<'a>", "<'_>") if self.borrows_options() else ("", "")
        return (
            f"/// The options of `{self.name}_with`.\n#[derive(Clone, Copy, Debug)]\n"
            f"pub struct {self.struct}{declared} {{\n{fields}}}\n\n"
            f"impl Default for {self.struct}{elided} {{\n"
            f"fn default() -> Self {{ Self {{\n{defaults}}} }}\n}}\n"
        )

    def parameters(self, with_options: bool) -> dict[str, str]:
        plain = self.required + (self.options if with_options and not self.struct else [])
        types = {one.name: self.inputs[one.kind].type for one in plain}
        if with_options and self.struct:
            types["options"] = self.struct + ("<'_>" if self.borrows_options() else "")
        return types

    def heading(self, with_options: bool, has_self: bool) -> str:
        function = self.function
        parameters = [f"{name}: {kind}" for name, kind in self.parameters(with_options).items()]
        text = ", ".join(["&self", *parameters[1:]] if has_self else parameters)
        lifetimes = ["'a"] if "'a " in text else []
        if any(one.kind == "compiled" for one in function.results):
            # Nothing but the result can keep the callback, so it may borrow.
            text = text.replace("'static", "'f")
            lifetimes.append("'f")
        result = listed([self.results[one.kind].type for one in function.results])
        result = result if "getter" in function.flags else f"Result<{result}>"
        generics = f"<{', '.join(lifetimes)}>" if lifetimes else ""
        doc = function.doc
        if self.options and not with_options:
            names = ", ".join(f"`{one.name}`" for one in self.options)
            doc += f" `{self.name}_with` also takes {names}."
        return f"{comment(doc)}pub fn {self.rust_name(with_options)}{generics}({text}) -> {result}"

    def rust_name(self, with_options: bool) -> str:
        has_suffix = with_options and self.options
        return f"{self.name}_with" if has_suffix else KEYWORDS.get(self.name, self.name)

    def body(self) -> str:
        function, lines, arguments, values, calls = self.function, [], [], [], []
        if self.struct:
            names = ", ".join(one.name for one in self.options)
            lines.append(f"let {self.struct} {{ {names} }} = options;")
        for one in function.parameters:
            lines.append(self.inputs[one.kind].setup.replace("#", one.name))
            arguments.append(self.inputs[one.kind].arguments.replace("#", one.name))
        for one in function.results:
            result = self.results[one.kind]
            places = [f"{one.name}_{at}" for at in range(result.places)]
            calls += [f"let mut {place} = zeroed();" for place in places]
            arguments += [f"&mut {place}" for place in places]
            values.append(result.conversion.format(*places))
        call = f"check(sys::{function.c_name}({', '.join(arguments)}))"
        if "getter" in function.flags:
            calls.append(f'{call}.expect("the handle is valid");\n{listed(values)}')
        else:
            calls.append(f"{call}?;\nOk({listed(values)})" if values else call)
        return "\n".join([*filter(None, lines), "unsafe {", *calls, "}"])

    def with_defaults(self) -> str:
        names = list(self.parameters(with_options=False))
        defaults = f"{self.struct}::default()" if self.struct else self.default(self.options[0])
        owner = "Self::" if self.function.owner else ""
        return f"{owner}{self.rust_name(with_options=True)}({', '.join([*names, defaults])})"

    def items(self) -> Iterator[tuple[str, str]]:
        """Each item, after the type whose `impl` it goes into, if any."""
        owner = HANDLES[self.function.owner].rust if self.function.owner else ""
        if self.options:
            yield owner, f"{self.heading(False, bool(owner))} {{\n{self.with_defaults()}\n}}\n"
        yield owner, f"{self.heading(True, bool(owner))} {{\n{self.body()}\n}}\n"
        if self.struct:
            yield "", self.options_struct()
        if "method" in self.function.flags:
            for with_options in (False, True) if self.options else (True,):
                arguments = ", ".join(["self", *list(self.parameters(with_options))[1:]])
                call = f"{self.rust_name(with_options)}({arguments})"
                yield "Tensor", f"{self.heading(with_options, True)} {{\n{call}\n}}\n"


def write_family(family: Family, description: Description) -> str:
    groups = defaultdict(list)
    for function in family.wrapped:
        for owner, item in Writer(function, description).items():
            groups[owner.replace("'f", "'_")].append(item)
    blocks = groups.pop("", [])
    blocks += [f"impl {owner} {{\n" + "\n".join(items) + "}\n" for owner, items in groups.items()]
    return f"{PREAMBLE}use crate::glue::*;\n\n" + "\n".join(blocks)


def declare_enum(enum: Enum) -> str:
    name = rust_kinds.enum_name(enum.name)
    members = "".join(f"/// {one}.\n{one} = {at},\n" for at, one in enumerate(enum.members))
    arms = "".join(f"{at} => Self::{one},\n" for at, one in enumerate(enum.members))
    return f"""{comment(enum.doc)}#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum {name} {{\n{members}}}

impl {name} {{
#[allow(dead_code, reason = "only some enums are results")]
pub(crate) fn from_raw(raw: i32) -> Self {{
match raw {{\n{arms}_ => unreachable!("the library is newer than this crate"),\n}}
}}
}}
"""


def write_enums(description: Description) -> str:
    return PREAMBLE + "\n".join(map(declare_enum, description.enums.values()))


def write_index(description: Description) -> str:
    """The module that gathers the families of each namespace."""
    families = description.families
    items = [
        '#![allow(clippy::derivable_impls, reason = "all defaults are written alike")]\n',
        "pub(crate) mod enums;\n" + "".join(f"mod {family.name};\n" for family in families),
    ]
    for namespace in NAMESPACES:
        names = [family.name for family in families if family.namespace == namespace]
        uses = "".join(f"pub use super::{name}::*;\n" for name in names)
        items.append(f"pub(crate) mod in_{namespace} {{\n{uses}}}\n")
    return PREAMBLE + "\n".join(items)
