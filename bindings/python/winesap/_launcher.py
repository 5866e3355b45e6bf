"""The command line that `python -m winesap.keras` and `python -m winesap.torch` share."""

from __future__ import annotations

import argparse
import runpy
import sys
from collections.abc import Callable
from pathlib import Path


def launch(
    package: str, description: str | None, prepare: Callable[[argparse.ArgumentParser], None]
) -> None:
    """Runs the script or module as Python would, after `prepare`, which may call `parser.error`."""
    parser = argparse.ArgumentParser(prog=f"python -m {package}", description=description)
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGUMENT")
    # All that follows SCRIPT is its own, even a `--`, which argparse would drop.
    words = sys.argv[1:]
    count = next((i + 1 for i, word in enumerate(words) if not word.startswith("-")), len(words))
    options = parser.parse_args(words[:count])
    script = Path(options.script)
    if not options.is_module and not script.exists():
        parser.error(f"there is no file {options.script}")
    prepare(parser)
    sys.argv = [options.script, *words[count:]]
    if options.is_module:
        runpy.run_module(options.script, run_name="__main__", alter_sys=True)
        return
    # As for `python script.py`, the script's folder takes the place of the current one.
    is_current = sys.path[0] in ("", str(Path.cwd()))
    sys.path[: int(is_current)] = [str(script.resolve().parent)]
    runpy.run_path(str(script.absolute()), run_name="__main__")
