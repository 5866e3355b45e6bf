"""Fetches Keras's tests, and the libraries that they import, into .tools/keras-suite."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "3.15.1"
HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[2]
HOME = REPOSITORY / ".tools" / "keras-suite"


def tests() -> Path:
    """Only conda-forge's build ships the tests. The Keras that they test is the one from PyPI."""
    root = HOME / f"tests-{RELEASE}"
    if root.exists():
        return root
    if shutil.which("micromamba") is None:
        sys.exit("Keras's tests come from conda-forge: install micromamba, and try again")
    print(f"fetching the tests of Keras {RELEASE} with micromamba into {root}", file=sys.stderr)
    HOME.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        package, kept = Path(scratch, "package"), Path(scratch, "tests")
        create = ["micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", str(package)]
        subprocess.run([*create, "--channel", "conda-forge", f"keras={RELEASE}"], check=True)
        source = next(package.glob("**/keras/src"))
        for path in source.rglob("*_test.py"):
            copy = kept / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        kept.rename(root)
    return root


def libraries() -> Path:
    """A folder for the module path, with TensorFlow, JAX and the rest."""
    folder, requirements = HOME / "libraries", HERE / "requirements.txt"
    installed = folder / requirements.name
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"installing into {folder}: {requirements}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        install = [str(REPOSITORY / "scripts/pip-install"), sys.executable, "--target", str(folder)]
        subprocess.run([*install, "--requirement", str(requirements)], check=True)
        shutil.copyfile(requirements, installed)
    return folder


def keras_alone() -> Path:
    """A folder for the module path, with the Keras that the tests were written for."""
    folder = HOME / f"keras-{RELEASE}"
    if not (folder / "keras").exists():
        install = [str(REPOSITORY / "scripts/pip-install"), sys.executable, "--target", str(folder)]
        unconstrained = {
            name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"
        }
        subprocess.run([*install, "--no-deps", f"keras=={RELEASE}"], env=unconstrained, check=True)
    return folder
