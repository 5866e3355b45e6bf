"""Writes docs/pytorch-coverage.md from a run of op_db.py."""

import collections
import textwrap

import torch
from winesap.torch._table import TABLE


def listing(names):
    words = ", ".join(f"`{name}`" for name in sorted(names))
    return textwrap.fill(words, 100, break_long_words=False, break_on_hyphens=False)


def write_page(path, verdicts):
    groups, lacks = collections.defaultdict(list), collections.defaultdict(list)
    for name, (verdict, reason) in verdicts.items():
        groups[verdict].append(name)
        if verdict == "lacking":
            lacks[reason.removeprefix("Winesap lacks ").removeprefix("Winesap has no ")].append(
                name
            )
    failed = groups["wrong"] + groups["broken"]
    table = {op._schema.name.removeprefix("aten::") for op in TABLE if op.namespace != "winesap"}
    rows = (
        f"| {lack} | {', '.join(f'`{x}`' for x in names)} |"
        for lack, names in sorted(lacks.items())
    )
    parts = [
        "# Coverage of PyTorch's ops",
        textwrap.fill(
            "`make conformance-torch` writes this page. It runs every sample of the "
            f"{len(verdicts)} float32 entries of `op_db` in PyTorch {torch.__version__} on "
            f"{torch.winesap.get_device_name()}, with no fallback, and compares values and "
            "gradients with PyTorch's CPU. An element may differ by 1e-4 of its size plus 1e-5 of "
            "its tensor's largest, or of 1. Where PyTorch's float32 is further off, its float64 "
            "decides. [pytorch.md](pytorch.md) describes the two routes.",
            100,
        ),
        "| Entries | Count |\n|---|---|\n"
        f"| Pass | {len(groups['passes'])} |\n"
        f"| Are random or empty, with the right shapes and dtypes | {len(groups['runs'])} |\n"
        f"| Need something that Winesap lacks | {len(groups['lacking'])} |\n"
        "| Have a sample that cancels so badly that PyTorch's float32 is as far from its float64 "
        f"as ours: {listing(groups['unjudged']) or 'none'} | {len(groups['unjudged'])} |\n"
        f"| Give a wrong value, or fail in another way | {len(failed)} |",
        *(["## Wrong or failing", listing(failed)] if failed else []),
        "## Pass",
        listing(groups["passes"]),
        "## Random or empty",
        listing(groups["runs"]),
        "## Lacking",
        "A missing op runs on the CPU, with a warning. A missing dtype or layout is an error.",
        "| The first lack | Entries |\n|---|---|\n" + "\n".join(rows),
        "## The table",
        "Both routes map these ATen ops directly. PyTorch's decompositions reduce others to them.",
        listing(table),
    ]
    path.write_text("\n\n".join(parts) + "\n")
