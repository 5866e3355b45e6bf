"""`python -m winesap.torch`. The redirection is for good, so its checks get a process apart."""

import os
import subprocess
import sys
from pathlib import Path

CHECKS = Path(__file__).resolve().parent / "redirected"

SCRIPT = """
import multiprocessing, os, sys
import torch
from torch.utils.data import DataLoader, Dataset
import beside

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

class Numbers(Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        x = torch.full([1], index, device=DEVICE)
        return (x + 1).cpu(), repr(x.device)

if __name__ == "__main__":
    assert sys.argv[1:] == ["--", "-m", "--help"] and os.path.isabs(__file__)
    for method in ("spawn", "forkserver"):
        print(*DataLoader(Numbers(), 2, num_workers=1, multiprocessing_context=method))
    import winesap.torch
    winesap.torch.redirect()
    sys.exit(7)
"""


def launch(*arguments, folder, **settings):
    command = [sys.executable, "-m", "winesap.torch", *map(str, arguments)]
    options = {"cwd": folder, "env": os.environ | settings, "capture_output": True, "text": True}
    return subprocess.run(command, check=False, **options)


def test_what_scripts_for_cuda_and_mps_do():
    files = sorted(CHECKS.glob("check_*.py"))
    options = ["-q", "--tb=short", "-p", "checking", "-p", "no:logging"]
    done = launch(
        "-m", "pytest", *options, *files, folder=CHECKS, WINESAP_TORCH_NO_CUDA="named_by_the_user"
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_script_and_its_workers_run_as_under_python(tmp_path):
    scripts = tmp_path / "scripts"
    scripts.mkdir()
    (scripts / "beside.py").touch()
    (scripts / "train.py").write_text(SCRIPT)
    done = launch("scripts/train.py", "--", "-m", "--help", folder=tmp_path)
    assert done.returncode == 7, done.stderr
    assert done.stderr.count("winesap: cuda and mps run on") == 1
    assert done.stdout.count("device(type='winesap', index=0)") == 4
    assert "".join(done.stdout.split()).count("tensor([[1],[2]])") == 2
