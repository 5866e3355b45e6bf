"""A quick part of PyTorch's `op_db`. `make conformance-torch` runs all of it."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
HARNESS = ROOT / "tests/conformance/torch/op_db.py"
GATE = runpy.run_path(str(HARNESS.with_name("gate.py")))
ENTRIES = """add addmm argmax as_strided cat clamp cumsum diagonal div.floor_rounding einsum flip
gather index_put lerp log_softmax masked_select matmul max.reduction_with_dim median nonzero pow
scatter_reduce.amax sort std topk unfold where __getitem__"""
FUNCTIONS = """avg_pool2d batch_norm conv2d conv_transpose1d cross_entropy embedding embedding_bag
gelu group_norm interpolate.bilinear layer_norm linear max_pool2d pad.reflect
scaled_dot_product_attention"""


def run_harness(device, *arguments):
    """In a process of its own, since importing op_db changes PyTorch's settings."""
    settings = os.environ | {"WINESAP_DEVICE": device}
    command = [sys.executable, HARNESS, *arguments]
    report = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    assert report.returncode == 0, report.stdout + report.stderr
    return report.stdout


def test_the_first_samples_of_each_family_pass(device):
    names = [*ENTRIES.split(), *(f"nn.functional.{name}" for name in FUNCTIONS.split())]
    # Each sample makes a GPU's driver compile kernels.
    report = run_harness(device.id, "--samples", "5" if device.kind == "cpu" else "1", *names)
    assert report.endswith(f"{len(names)} entries: {len(names)} passes\n"), report


def test_the_page_lists_the_entries_that_the_gate_expects():
    page = (ROOT / "docs/pytorch-coverage.md").read_text(encoding="utf-8")
    for heading, verdict in (("Pass", "passes"), ("Random or empty", "runs")):
        section = page.partition(f"## {heading}\n")[2].partition("##")[0]
        expected = {name for name, listed in GATE["expected"]().items() if listed == verdict}
        assert set(re.findall(r"`(.+?)`", section)) == expected


@pytest.mark.parametrize(
    ("verdicts", "is_whole", "faulty"),
    [
        ({"add": "passes", "svd": "lacking"}, True, []),
        ({"add": "lacking", "svd": "passes"}, False, ["add"]),
        ({"add": "unjudged", "svd": "wrong"}, False, ["add", "svd"]),
        ({"svd": "passes"}, True, ["svd", "add"]),
    ],
)
def test_the_gate_names_each_entry_that_differs_from_the_list(verdicts, is_whole, faulty):
    faults = GATE["faults"](verdicts, {"add": "passes"}, is_whole)
    assert [fault.split()[0] for fault in faults] == faulty
