"""What the calls of a process group return."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


class Work(torch.distributed.Work):
    """A collective has ended by the time it returns one. A send or a receive may not have."""

    def __init__(
        self,
        tensors: list[Any],
        finish: Callable[[], int] | None = None,
        is_ready: Callable[[], bool] = lambda: True,
    ) -> None:
        """`finish` waits, and gives the other rank."""
        super().__init__()
        self._tensors, self._finish, self._is_ready = tensors, finish, is_ready
        self._peer = -1
        self._error: Exception | None = None

    def wait(self, timeout: object = None) -> bool:
        if self._finish is not None:
            try:
                self._peer = self._finish()
            except Exception as error:
                self._error = error
            self._finish = None
        if self._error is not None:
            raise self._error
        return True

    synchronize = block_current_stream = wait

    def is_completed(self) -> bool:
        return self._is_ready() and self.wait()

    is_success = is_completed

    def result(self) -> list[Any]:
        self.wait()
        return self._tensors

    def get_future(self) -> Any:
        future = torch.futures.Future()
        future.set_result(self.result())
        return future

    def _source_rank(self) -> int:
        self.wait()
        return self._peer

    source_rank = _source_rank
