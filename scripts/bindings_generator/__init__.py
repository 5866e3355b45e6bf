"""Turns the description in bindings/api into the C ABI and its C# and Rust wrappers."""

NOTICE = "Written by scripts/write_bindings.py from bindings/api. Do not edit."
