"""Writes the public C# functions."""

from __future__ import annotations

import html
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bindings_generator import csharp_kinds
from bindings_generator.csharp_native import PREAMBLE
from bindings_generator.description import Description, Enum, Family, Function, Value
from bindings_generator.names import HANDLES, NAMESPACES

# TorchSharp's names for parameters, and those that are keywords.
PARAMETER_NAMES = {
    "axis": "dim",
    "axes": "dims",
    "keepdims": "keepdim",
    "first_axis": "start_dim",
    "base": "@base",
    "self": "this",
}
LISTS = ("ints", "axes", "reals", "tensor[]")
# C# cannot write a default of these kinds in a signature, so null stands for it.
LATE_DEFAULTS = ("ints", "reals", "size2d", "scalar")


def summary(doc: str) -> str:
    text = html.escape(doc, quote=False)
    text = re.sub(r"`(.+?)`", lambda code: f"<c>{PARAMETER_NAMES.get(code[1], code[1])}</c>", text)
    lines = textwrap.wrap(f"<summary>{text}</summary>", 88, break_on_hyphens=False)
    return "".join(f"/// {line}\n" for line in lines)


def indent(text: str) -> str:
    return textwrap.indent(text, "    ")


def name_of(value: Value) -> str:
    return PARAMETER_NAMES.get(value.name, value.name)


class Writer:
    """Writes the members that one function of the description becomes."""

    def __init__(self, function: Function, description: Description) -> None:
        self.function = function
        self.enums = description.enums
        self.inputs = csharp_kinds.inputs(description)
        self.results = csharp_kinds.results(description)
        self.name = function.flags.get("rename", function.name)

    def declare(self, value: Value) -> str:
        kind, name = self.inputs[value.kind].type, name_of(value)
        if value.default is None:
            return f"{kind} {name}"
        if value.default == "none" or value.kind in LATE_DEFAULTS:
            return f"{kind.rstrip('?')}? {name} = null"
        return f"{kind} {name} = {f'{kind}.' if value.kind in self.enums else ''}{value.default}"

    def result_type(self) -> str:
        results = self.function.results
        if len(results) > 1:
            return f"({', '.join(f'{self.results[one.kind].type} {one.name}' for one in results)})"
        return self.results[results[0].kind].type if results else "void"

    def heading(self, modifiers: str, name: str, parameters: list[Value]) -> str:
        listed = [self.declare(value) for value in parameters]
        if parameters and parameters[-1].kind in LISTS and parameters[-1].default is None:
            listed[-1] = f"params {listed[-1]}"
        signature = "" if "getter" in self.function.flags else f"({', '.join(listed)})"
        return f"{summary(self.function.doc)}{modifiers} {self.result_type()} {name}{signature}"

    def body(self) -> str:
        lines, arguments, values = ["using var call = Call.Begin();"], [], []
        for one in self.function.parameters:
            if one.kind in LATE_DEFAULTS and one.default is not None:
                lines.append(f"{name_of(one)} ??= {one.default};")
            arguments.append(self.inputs[one.kind].arguments.replace("#", name_of(one)))
        for one in self.function.results:
            result = self.results[one.kind]
            places = [f"{one.name}_{at}" for at in range(len(result.native_types))]
            lines += [f"{kind} {place};" for kind, place in zip(result.native_types, places)]
            arguments += [f"&{place}" for place in places]
            values.append(result.conversion.format(*places))
        lines.append(f"Errors.Check(Native.{self.function.c_name}({', '.join(arguments)}));")
        if values:
            lines.append(
                f"return {values[0] if len(values) == 1 else '(' + ', '.join(values) + ')'};"
            )
        block = "{\n" + indent("\n".join(lines)) + "\n}\n"
        return "{\n" + indent(f"get\n{block}") + "}\n" if "getter" in self.function.flags else block

    def shorthand(self) -> tuple[list[Value], list[str]] | None:
        """An overload that takes a list without brackets, where options stand in the way."""
        parameters = self.function.parameters
        required = [value for value in parameters if value.default is None]
        if not required or required == parameters or self.function.owner:
            return None
        *others, last = required
        names = [name_of(value) for value in parameters]
        if last.kind == "axes":
            options = parameters[len(required) :]
            names[len(others)] = "[dim]"
            return [*others, replace(last, kind="axis", name="axis"), *options], names
        if last.kind == "ints":
            # Naming an option selects the full overload, and not this one.
            option = parameters[len(required)]
            default = self.declare(option).partition(" = ")[2]
            return required, [*names[: len(required)], f"{name_of(option)}: {default}"]
        return None

    def forwarders(self, name: str, is_method: bool, with_full: bool) -> Iterator[str]:
        parameters = self.function.parameters
        overloads = [(parameters, [name_of(value) for value in parameters])] if with_full else []
        if shorthand := self.shorthand():
            overloads.append(shorthand)
        target = f"{NAMESPACES[self.function.namespace].csharp}.{self.name}"
        for listed, arguments in overloads:
            modifiers, first = ("public", 1) if is_method else ("public static", 0)
            passed = ", ".join(["this"] * first + arguments[first:])
            yield f"{self.heading(modifiers, name, listed[first:])} =>\n    {target}({passed});\n"

    def members(self) -> Iterator[tuple[str, str]]:
        """Each member, after the class that it goes into."""
        function = self.function
        if function.owner:
            heading = self.heading("public", self.name, function.parameters[1:])
            yield HANDLES[function.owner].csharp, f"{heading}\n{self.body()}"
            return
        home = NAMESPACES[function.namespace].csharp
        yield (
            home,
            f"{self.heading('public static', self.name, function.parameters)}\n{self.body()}",
        )
        names = [self.name, *([function.flags["alias"]] if "alias" in function.flags else [])]
        places = [(home, name) for name in names]
        if "functional" in function.flags:
            places.append((NAMESPACES["functional"].csharp, self.name))
        if "method" in function.flags:
            places += [("Tensor", name) for name in names]
        for place, name in places:
            with_full = (place, name) != (home, self.name)
            for member in self.forwarders(name, place == "Tensor", with_full):
                yield place, member


def nest(path: str, members: list[str]) -> str:
    text = "\n".join(members)
    modifiers = "public static" if path.startswith("torch") else "public"
    for name in reversed(path.split(".")):
        text = f"{modifiers} unsafe partial class {name}\n{{\n{indent(text)}}}\n"
    return text


def write_family(family: Family, description: Description) -> str:
    classes = defaultdict(list)
    for function in family.wrapped:
        for place, member in Writer(function, description).members():
            classes[place].append(member)
    body = "\n".join(nest(path, members) for path, members in classes.items())
    return f"{PREAMBLE}namespace Winesap;\n\n{body}"


def declare_enum(enum: Enum) -> str:
    members = (f"{summary(f'{name}.')}{name} = {at},\n" for at, name in enumerate(enum.members))
    name = csharp_kinds.enum_name(enum.name)
    return f"{summary(enum.doc)}public enum {name}\n{{\n{indent(''.join(members))}}}\n"


def write_enums(description: Description) -> str:
    body = "\n".join(map(declare_enum, description.enums.values()))
    return f"{PREAMBLE}namespace Winesap;\n\n{body}"
