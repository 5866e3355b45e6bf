"""Carries the redirection into processes that are spawned, as a Mac's DataLoader workers are."""

from __future__ import annotations

from typing import Any

from winesap.torch._adapters import replace
from winesap.torch._adapters.imports import when_imported
from winesap.torch._redirect import redirect_quietly

# The standard library's, and the copies of it that datasets and scikit-learn use.
_PACKAGES = ("multiprocessing", "multiprocess", "joblib.externals.loky.backend")


class _Redirection:
    """A child unpickles this before it imports the script."""

    def __reduce__(self) -> tuple[Any, ...]:
        return redirect_quietly, ()


def _send_redirection(spawn: Any) -> None:
    def wrap(theirs: Any) -> Any:
        return lambda *args, **kwargs: theirs(*args, **kwargs) | {"winesap": _Redirection()}

    replace(spawn, "get_preparation_data", wrap)


def _leave_script_to_children(forkserver: Any) -> None:
    """The server would import it with nothing redirected, and its children would inherit that."""
    forkserver.set_forkserver_preload([])


def apply() -> None:
    for package in _PACKAGES:
        when_imported(f"{package}.spawn", _send_redirection)
        when_imported(f"{package}.forkserver", _leave_script_to_children)
