"""Runs a script with its optimizers watched: `python probe.py OPTIONS_AS_JSON script.py ARGS`."""

import json
import os
import runpy
import sys
from pathlib import Path

import accelerators
import draws
from tracking import Tracker


def main():
    options, script = json.loads(sys.argv[1]), sys.argv[2]
    accelerators.report(options["present"])
    if options.get("shares_draws"):
        draws.draw_on_cpu()
    tracker = Tracker(options.get("records", False), options["follows"])
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
    report = Path(f"steps-{rank}.json" if rank else "steps.json").resolve()
    try:
        if options["route"] == "launcher":
            del sys.argv[1]
            runpy.run_module("winesap.torch", run_name="__main__", alter_sys=True)
            return
        if options["route"] == "import":
            import winesap.torch  # noqa: F401
        sys.argv, sys.path[0] = sys.argv[2:], str(Path(script).parent)
        runpy.run_path(script, run_name="__main__")
    finally:
        report.write_text(json.dumps(tracker.steps))


if __name__ == "__main__":
    main()
