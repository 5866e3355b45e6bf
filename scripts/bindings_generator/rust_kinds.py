"""How each kind of value looks in Rust. In a template, `#` stands for the value's name."""

from __future__ import annotations

from typing import NamedTuple

from bindings_generator.description import Description
from bindings_generator.names import HANDLES, pascal_case


class Input(NamedTuple):
    type: str
    # The arguments of the C function, and a statement that must come before the call.
    arguments: str = "#"
    setup: str = ""
    # The type in a struct of options, if it differs by more than a lifetime.
    field: str = ""


class Result(NamedTuple):
    type: str
    # With `{0}` and `{1}` for the native values, of which there are `places`.
    conversion: str = "{0}"
    places: int = 1


# The signature of a callback, and a closure over a list of tensors that calls `CALLEE`.
CALLBACKS = {
    "function": ("(&[Tensor]) -> Result<Vec<Tensor>>", "|inputs| CALLEE(inputs)"),
    "objective": ("(&[Tensor]) -> Result<Tensor>", "|inputs| Ok(vec![CALLEE(inputs)?])"),
    "loss": ("() -> Result<Tensor>", "|_| Ok(vec![CALLEE()?])"),
    "branch": ("() -> Result<Vec<Tensor>>", "|_| CALLEE()"),
    "transform": ("(&Tensor) -> Result<Tensor>", "|inputs| Ok(vec![CALLEE(&inputs[0])?])"),
}

TEXT = Input("&str", "#.as_ptr()", "let # = c_text(#.as_bytes())?;")
PLAIN_INPUTS = {
    "bool": Input("bool"),
    "int": Input("i64"),
    "int32": Input("i64"),
    "axis": Input("i64"),
    "uint": Input("u64"),
    "real": Input("f64"),
    "int?": Input("Option<i64>", "pointer_to(&#)"),
    "uint?": Input("Option<u64>", "pointer_to(&#)"),
    "real?": Input("Option<f64>", "pointer_to(&#)"),
    "ints": Input("&[i64]", "#.as_ptr(), #.len()"),
    "axes": Input("&[i64]", "#.as_ptr(), #.len()"),
    "reals": Input("&[f64]", "#.as_ptr(), #.len()"),
    "size2d": Input("impl Into<Size2d>", "raw_size(#)", field="Size2d"),
    "size2d?": Input("Option<Size2d>", "pointer_to(&#)", "let # = #.map(raw_size);"),
    "scalar": Input("impl Scalar", "#.raw_scalar()"),
    "operand": Input("impl Operand", "#.raw_operand()"),
    "text": TEXT,
    "activation": TEXT,
    "path": Input("impl AsRef<Path>", "#.as_ptr()", "let # = c_path(#.as_ref())?;"),
    "state": Input(
        "&StateDict",
        "#.names.as_ptr(), #.tensors.as_ptr(), #.tensors.len()",
        "let # = RawState::new(#)?;",
    ),
    "device": Input("Device", "#.raw()"),
    "device?": Input("Option<Device>", "#.map_or(null_mut(), Device::raw)"),
}

PLAIN_RESULTS = {
    "bool": Result("bool"),
    "int": Result("i64"),
    "uint": Result("u64"),
    "real": Result("f64"),
    "text": Result("String", "take_text({0})"),
    "texts": Result("Vec<String>", "take_texts({0})"),
    "tensor[]": Result("Vec<Tensor>", "take_tensors({0})"),
    "variable[]": Result("Vec<Variable>", "take_variables({0})"),
    "state": Result("StateDict", "zip(take_texts({0}), take_tensors({1})).collect()", 2),
    "named_variables": Result(
        "Vec<(String, Variable)>", "zip(take_texts({0}), take_variables({1})).collect()", 2
    ),
}


def enum_name(kind: str) -> str:
    return "DType" if kind == "dtype" else pascal_case(kind)


def inputs(description: Description) -> dict[str, Input]:
    table = {kind: Input(enum_name(kind), "# as i32") for kind in description.enums}
    for kind, handle in HANDLES.items():
        name = handle.rust
        table[kind] = Input(f"&{name}", "#.raw()")
        table[f"{kind}?"] = Input(f"Option<&{name}>", f"#.map_or(null_mut(), {name}::raw)")
        table[f"{kind}[]"] = Input(
            f"impl IntoIterator<Item = &'a {name}>",
            "#.as_ptr(), #.len()",
            f"let #: Vec<_> = #.into_iter().map({name}::raw).collect();",
        )
    for kind, (signature, closure) in CALLBACKS.items():
        borrowed = closure.replace("CALLEE", "#.borrow_mut()")
        setup = f"let # = RefCell::new(#); let # = Callback::new({borrowed})?;"
        table[kind] = Input(f"impl FnMut{signature}", "#.raw()", setup)
        owned = "#" if kind == "function" else "move " + closure.replace("CALLEE", "#")
        table[f"kept_{kind}"] = Input(
            f"impl Fn{signature} + Send + Sync + 'static",
            "#.raw()",
            f"let # = Callback::new({owned})?;",
        )
    return table | PLAIN_INPUTS


def results(description: Description) -> dict[str, Result]:
    types = {kind: handle.rust for kind, handle in HANDLES.items()}
    types |= {kind: enum_name(kind) for kind in description.enums}
    return PLAIN_RESULTS | {
        kind: Result(name, f"{name.partition('<')[0]}::from_raw({{0}})")
        for kind, name in types.items()
    }
