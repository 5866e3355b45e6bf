"""A quick part of PyTorch's `op_db`. `make conformance-torch` runs all of it."""

import subprocess
import sys
from pathlib import Path

HARNESS = Path(__file__).resolve().parents[1] / "conformance/torch/op_db.py"
ENTRIES = """add addmm argmax as_strided cat clamp cumsum diagonal div.floor_rounding einsum flip
gather index_put lerp log_softmax masked_select matmul max.reduction_with_dim median nonzero pow
scatter_reduce.amax sort std topk unfold where __getitem__"""
FUNCTIONS = """avg_pool2d batch_norm conv2d conv_transpose1d cross_entropy embedding embedding_bag
gelu group_norm interpolate.bilinear layer_norm linear max_pool2d pad.reflect
scaled_dot_product_attention"""


def test_the_first_samples_of_each_family_pass():
    names = [*ENTRIES.split(), *(f"nn.functional.{name}" for name in FUNCTIONS.split())]
    # In a process of its own, since importing op_db changes PyTorch's settings.
    command = [sys.executable, HARNESS, "--samples", "5", *names]
    report = subprocess.run(command, capture_output=True, text=True, check=False)
    assert report.stdout.endswith(f"{len(names)} entries: {len(names)} passes\n"), report
