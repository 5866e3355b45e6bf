"""stable-baselines3 chooses the device, and PPO tracks the CPU there."""

import numpy as np
import pytest

from harness import assert_tracks


@pytest.mark.parametrize(
    ("environment", "route", "device"),
    [("CartPole-v1", "import", "auto"), ("Pendulum-v1", "launcher", "cuda")],
)
def test_ppo_tracks_the_cpu(jobs, environment, route, device):
    reference = jobs.record("ppo.py", environment, shares_draws=True)
    run = jobs.follow(reference, "ppo.py", environment, device, route=route, shares_draws=True)
    assert_tracks(run)
    assert run.results["device"] == "winesap"
    assert run.results["loaded"] == run.results["trained"]
    np.testing.assert_allclose(run.results["trained"], reference.results["trained"], atol=1e-5)


def test_its_choice_can_be_left_alone(jobs):
    run = jobs.run("ppo.py", "CartPole-v1", route="import", env={"WINESAP_TORCH_AUTO": "0"})
    assert run.results["device"] != "winesap"
