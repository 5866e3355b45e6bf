"""Two ranks in two network namespaces, whose only link is a virtual cable. It needs root."""

from __future__ import annotations

import os
import subprocess

import pytest
from test_ranks import (
    CHECKS,
    assert_learns_alike,
    kill_a_rank_and_resume,
    train,  # noqa: F401
)

from mpi_jobs import MPIRUN, finish, start

pytestmark = [pytest.mark.ranks, pytest.mark.slow]


def ip(*words):
    return subprocess.check_output(["ip", *words], text=True)


@pytest.fixture
def spaces():
    names = [f"winesap-{os.getpid()}-{side}" for side in "ab"]
    try:
        for name in names:
            ip("netns", "add", name)
        ip(
            "-n",
            names[0],
            "link",
            "add",
            "cable",
            "type",
            "veth",
            "peer",
            "cable",
            "netns",
            names[1],
        )
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "cable")
            ip("-n", name, "link", "set", "cable", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def across(spaces, *words, device="cpu"):
    first, second = (("ip", "netns", "exec", name) for name in spaces)
    return start(
        *(*first, *MPIRUN, "-n", 1, *words, ":", "-n", 1, *second, *words),
        device=device,
        OMPI_MCA_btl="self,tcp",
        OMPI_MCA_btl_tcp_if_include="cable",
        # mpirun, in the first namespace, must let the rank in the second reach it.
        PMIX_MCA_ptl_tcp_remote_connections="1",
        PMIX_MCA_ptl_tcp_if_include="cable",
    )


def test_ranks_track_one_process_over_the_cable(spaces, device):
    finish(across(spaces, *CHECKS, "track_one_process", "collectives", device=device))
    sent = ip("netns", "exec", spaces[1], "cat", "/sys/class/net/cable/statistics/tx_bytes")
    assert int(sent) > 20 * 2000


def test_a_killed_rank_loses_nothing_beyond_the_checkpoint(spaces, train, tmp_path):  # noqa: F811
    def launch(*words):
        return across(spaces, *words)

    assert_learns_alike(*kill_a_rank_and_resume(launch, launch, train, tmp_path / "run"), 2)
