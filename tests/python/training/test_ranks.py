"""Jobs of several ranks under Open MPI's mpirun: Python's loop, C++'s, and the program."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np
import pytest
import winesap as ws
from safetensors import safe_open

from mpi_jobs import MPIRUN, finish, on_ranks, start

pytestmark = pytest.mark.ranks
HERE = Path(__file__).parents[1]
PROGRAM = Path(sysconfig.get_path("scripts")) / "winesap"
DOUBLE = HERE.parents[1] / "tests/metal_double/run"
CHECKS = (sys.executable, HERE / "rank_checks.py")


@pytest.fixture
def train(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=200)
    images = (random.integers(150, size=(200, 6, 6)) + 40 * labels[:, None, None]).astype("uint8")
    path = tmp_path / "images.npz"
    np.savez(path, x_train=images[:151], y_train=labels[:151], x_test=images, y_test=labels)
    return PROGRAM, "train", "--model", "mlp", "--data", path, "--batch", 16, "--json"


@pytest.mark.parametrize("count", [2, 3])
def test_ranks_track_one_process(device, count):
    on_ranks(count, *CHECKS, "track_one_process", device=device)


def test_any_loss_takes_the_step_of_the_whole_batch(device):
    names = [] if device == ws.device("cpu") else ["masked_mean", "batch_norm", "recurrent"]
    on_ranks(3, sys.executable, HERE / "whole_batch_checks.py", *names, device=device)


def test_collectives_alone_and_inside_transforms(device):
    on_ranks(3, *CHECKS, "collectives", "inside_transforms", device=device)


def test_buckets_16_bits_and_what_differs_between_ranks():
    checks = "track_in_buckets", "track_in_16_bits", "draw_apart", "refuse_disagreement"
    on_ranks(2, *CHECKS, *checks, "fall_out_of_step")


@pytest.mark.parametrize("ending", ["mpi.MPI_Finalize()", "atexit.register(mpi.MPI_Finalize)"])
def test_a_program_may_start_and_end_mpi_itself(ending):
    code = f"""
import atexit, ctypes, ctypes.util
name = ctypes.util.find_library("mpi") or "libmpi.so.40"
mpi = ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
mpi.MPI_Init_thread(None, None, 3, ctypes.byref(ctypes.c_int()))
import winesap as ws
print(float(ws.distributed.all_reduce(ws.ones(()))))
{ending}
"""
    output, _ = on_ranks(2, sys.executable, "-c", code)
    assert output.count("2.0") == 2


def test_one_process_is_a_job_of_one_rank():
    assert (ws.distributed.rank(), ws.distributed.world_size()) == (0, 1)
    assert float(ws.distributed.all_reduce(ws.asarray(3.0))) == 3


def test_the_loop_of_cpp(device):
    suite = HERE.parents[1] / "build/tests/ranks_tests"
    output, _ = on_ranks(3, suite, "--gtest_brief=1", WINESAP_TEST_DEVICES=str(device))
    assert output.count("PASSED") == 3


def test_a_rank_that_ends_or_freezes_is_named():
    on_ranks(2, *CHECKS, "outlive_a_rank")
    _, errors = on_ranks(
        2, *CHECKS, "wait_for_a_frozen_rank", succeeds=False, WINESAP_RANK_TIMEOUT="1"
    )
    assert "no answer for 1 s" in errors


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac's own GPU takes the double's place")
@pytest.mark.parametrize("mac", ["m1", "radeon580"])
def test_buckets_are_exchanged_in_shared_memory_and_out_of_a_gpus_own(mac):
    finish(start(DOUBLE, mac, *MPIRUN, "-n", 2, *CHECKS, "inside_transforms", device="metal"))


@pytest.mark.skipif(sys.platform != "linux", reason="it takes the double to have two GPUs")
def test_ranks_on_one_machine_take_different_gpus():
    code = "import winesap as ws; print(ws.device('metal').id)"
    output, _ = finish(start(DOUBLE, "dual", *MPIRUN, "-n", 2, sys.executable, "-c", code))
    assert sorted(output.split()) == ["metal:0", "metal:1"]


def assert_learns_alike(together, alone, ranks):
    assert (together["ranks"], together["steps"]) == (ranks, alone["steps"])
    for name in ("loss", "test_loss", "test_accuracy"):
        assert together[name] == pytest.approx(alone[name], 1e-4)


def test_the_program_reports_once_and_as_one_process_does(train, tmp_path):
    alone, _ = finish(start(*train, "--steps", 20))
    together, errors = on_ranks(3, *train, "--steps", 20, "--out", tmp_path / "run")
    assert_learns_alike(json.loads(together), json.loads(alone), 3)
    assert errors.count("epoch 2") == 1
    assert (tmp_path / "run/model.safetensors").exists()


@pytest.mark.parametrize(
    ("difference", "named"),
    [(("--hidden", 7), "the model is"), (("--seed", 1), "seed is 0 on rank 0 and 1 on rank 1")],
)
def test_the_program_refuses_ranks_that_disagree(train, difference, named):
    _, errors = on_ranks(1, *train, ":", "-n", 1, *train, *difference, succeeds=False)
    assert "the ranks disagree" in errors
    assert named in errors


def test_the_program_does_not_train_copies_without_mpi(train):
    output, errors = on_ranks(2, *train, succeeds=False, WINESAP_MPI_LIBRARY="/no/libmpi.so")
    assert not output
    assert "install Open MPI" in errors
    _, errors = finish(start(*train, PMI_SIZE="2"), succeeds=False)
    assert "another MPI" in errors


def saved_steps(path):
    with safe_open(path, "numpy") as checkpoint:
        return json.loads(checkpoint.metadata()["run"])["now"]["steps"]


def kill_a_rank_and_resume(launch, resume, train, folder):
    checkpoint = folder / "checkpoint.safetensors"
    run = *train, "--out", folder
    job = launch(*run, "--steps", 10**7, "--checkpoint-every", 0.01)
    while not checkpoint.exists():
        assert job.poll() is None, job.communicate()
        time.sleep(0.01)
    ranks = subprocess.check_output(["pgrep", "-P", str(job.pid)], text=True).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    _, errors = finish(job, succeeds=False)
    assert "may have died" in errors

    steps = saved_steps(checkpoint)
    output, errors = finish(resume(*run, "--resume", "--steps", steps + 15))
    assert f"Resuming at step {steps}," in errors
    alone, _ = finish(start(*train, "--steps", steps + 15))
    return json.loads(output), json.loads(alone)


def test_a_signal_to_the_ranks_leaves_a_checkpoint(train, tmp_path):
    run = "--hidden", "1000,1000", "--steps", 10**7, "--checkpoint-every", 1000, "--out", tmp_path
    job = start(*MPIRUN, "-n", 2, *train, *run)
    assert any(line.startswith("epoch") for line in job.stderr)
    subprocess.run(["pkill", "-TERM", "-P", str(job.pid)], check=True)
    _, errors = finish(job, succeeds=False)
    assert f"stopped at step {saved_steps(tmp_path / 'checkpoint.safetensors')} " in errors


def test_a_killed_job_goes_on_with_another_number_of_ranks(train, tmp_path):
    def on(count):
        return lambda *words: start(*MPIRUN, "-n", count, *words)

    assert_learns_alike(*kill_a_rank_and_resume(on(2), on(3), train, tmp_path / "run"), 3)
