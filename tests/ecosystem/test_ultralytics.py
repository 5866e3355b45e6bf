"""ultralytics chooses the device, and a YOLO nano model tracks the CPU there."""

import numpy as np
import winesap as ws

from harness import assert_on_device, assert_tracks

# A GPU's driver compiles far fewer kernels for this.
SMALL_MODEL = """
nc: 2
backbone: [[-1, 1, Conv, [16, 8, 8, 0]]]
head: [[[0], 1, Detect, [nc]]]
"""


def test_yolo_tracks_the_cpu(jobs):
    reference = jobs.record("yolo.py")
    run = jobs.follow(reference, "yolo.py", route="import")
    assert_tracks(run)
    ours, theirs = run.results, reference.results
    assert ours["device"] == "winesap" and ours["confidences"]
    assert len(theirs["losses"]) == 6
    for name, losses in theirs["losses"].items():
        np.testing.assert_allclose(ours["losses"][name], losses, rtol=1e-4, err_msg=name)
    np.testing.assert_allclose(ours["confidences"], theirs["confidences"], rtol=1e-3)


def test_it_scales_its_gradients_where_it_has_asked_for_cuda(jobs, tmp_path):
    model = tmp_path / "small.yaml"
    model.write_text(SMALL_MODEL)
    run = jobs.run("yolo.py", "--model", model, "--device", "0,1", "--amp", "--epochs", 8)
    assert_on_device(run)
    assert (run.results["scale"] > 1) == (ws.device().kind != "cpu")
    losses = run.results["losses"]["train/cls_loss"]
    assert losses[-1] < losses[0]
