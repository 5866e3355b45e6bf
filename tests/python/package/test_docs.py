"""The manual's examples run, and the generated files are those of today's package."""

from __future__ import annotations

import re
import runpy
from pathlib import Path

import pytest
from winesap import _core, random

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize(
    "name", ["python.md", "control.md", "training.md", "distributed.md", "pytorch.md", "keras.md"]
)
def test_the_examples_run(name: str) -> None:
    random.manual_seed(0)
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_op_reference_is_current() -> None:
    script = runpy.run_path(str(ROOT / "scripts/write_op_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"]()


def test_the_stub_has_every_name_of_the_extension() -> None:
    stub = Path(_core.__file__).with_name("_core.pyi").read_text(encoding="utf-8")
    declared = set(re.findall(r"^(?:def|class) (\w+)", stub, re.MULTILINE))
    assert declared == {name for name in dir(_core) if not name.startswith("__")}
