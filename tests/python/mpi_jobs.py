"""Starts processes under Open MPI's mpirun, all on this machine."""

from __future__ import annotations

import os
import subprocess

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
# Probing for network adapters that are not there takes a second.
LOCAL = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "WINESAP_THREADS": "1"}


def start(*words, device="cpu", **environment):
    return subprocess.Popen(
        list(map(str, words)),
        env={**os.environ, **LOCAL, "WINESAP_DEVICE": str(device), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job, succeeds=True):
    try:
        output, errors = job.communicate(timeout=300)
    finally:
        job.terminate()
    assert (job.returncode == 0) == succeeds, output + errors
    return output, errors


def on_ranks(count, *words, succeeds=True, **options):
    return finish(start(*MPIRUN, "-n", count, *words, **options), succeeds)
