"""Uncompiled loops over ever new shapes must not keep the GPU's compiler busy."""

import json
import os
import subprocess
import sys

import pytest
import winesap as ws

from conftest import device_ids

SCRIPT = """
import json, os, sys, winesap as ws
from winesap.nn import functional

def loss(weights, x):
    hidden = functional.layer_norm(ws.tanh(x @ weights[0] + weights[1]), (32,))
    return ws.mean(ws.max(hidden, axis=1)) + ws.sum(functional.softmax(x.T, -1))

weights, counts = [ws.ones((48, 32)), ws.ones(32)], []
for length in json.loads(sys.argv[1]):
    ws.evaluate(ws.value_and_grad(loss)(weights, ws.ones((length, 48))))
    counts.append(len(os.listdir(os.environ["WINESAP_DUMP_DIR"])))
print(counts)
"""
LENGTHS = [*range(5, 70), 96, 127, 128, 129, 255, 256, 384, 511, 512, 640, 999, 1000, 1024]


@pytest.mark.parametrize("gpu", [name for name in device_ids() if name != "cpu"])
@pytest.mark.parametrize("lengths", [LENGTHS, LENGTHS[::-1]], ids=["growing", "shrinking"])
def test_only_the_first_turns_compile_kernels(gpu, lengths, tmp_path):
    ws.evaluate(ws.arange(2, device=gpu) + 1)  # So that the calibration is stored.
    environment = {**os.environ, "WINESAP_DEVICE": gpu, "WINESAP_DUMP_DIR": str(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, json.dumps(lengths)], env=environment
    )
    counts = json.loads(output)
    assert counts[0] > 0
    late = [lengths[turn] for turn in range(3, len(counts)) if counts[turn] > counts[turn - 1]]
    assert late == []
