"""Runs a Keras script, unchanged, with Winesap as the back end."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
from pathlib import Path

from winesap.keras import _tensorflow


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m winesap.keras", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGUMENT")
    options = parser.parse_args()
    if not options.is_module and not Path(options.script).exists():
        parser.error(f"there is no file {options.script}")
    if _tensorflow.is_installed():
        if os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true"):
            parser.error("TF_USE_LEGACY_KERAS makes tf.keras run on TensorFlow; unset it")
    else:
        _tensorflow.supply()
    sys.argv = [options.script, *options.arguments]
    if options.is_module:
        runpy.run_module(options.script, run_name="__main__", alter_sys=True)
        return
    # As for `python script.py`, the script's folder takes the place of the current one.
    is_current = sys.path[0] in ("", str(Path.cwd()))
    sys.path[: int(is_current)] = [str(Path(options.script).resolve().parent)]
    runpy.run_path(options.script, run_name="__main__")


if __name__ == "__main__":
    main()
