"""Runs a test's function in a fresh process, whose memory, devices and children are its own."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path


def run_alone(function, device, *arguments, **environment):
    """`function` must be at the top of its module. Gives what it wrote to standard error."""
    module, name = function.__module__, function.__name__
    folders = [str(Path(path).parent) for path in (__file__, sys.modules[module].__file__)]
    code = f"import sys; sys.path[:0] = {folders}; import {module}; {module}.{name}(*{arguments!r})"
    ended = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "WINESAP_DEVICE": str(device), **environment},
        capture_output=True,
        text=True,
        check=False,
        timeout=3000,
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stderr


def resident_bytes():
    """Of the whole process, with the driver's own memory."""
    statistics = Path("/proc/self/statm")
    if statistics.exists():
        return int(statistics.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 1024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))
