"""accelerate has a fixed list of devices that can share a run. On another, each rank is alone."""

from __future__ import annotations

import os
from typing import Any

import torch

from winesap.torch._adapters import adapts, replace
from winesap.torch._adapters.choice import accelerate_takes_device
from winesap.torch._device.memory import NAME


@adapts("accelerate.state", entry="PartialState")
def _share_the_run(module: Any) -> None:
    several_gpus = module.DistributedType.MULTI_GPU

    def wrap(theirs: Any) -> Any:
        def prepare_backend(
            state: Any, cpu: bool = False, sagemaker_dp: bool = False, backend: str | None = None
        ) -> Any:
            is_rank = int(os.environ.get("LOCAL_RANK", -1)) != -1
            if cpu or not is_rank or not accelerate_takes_device():
                return theirs(state, cpu, sagemaker_dp, backend)
            state.device = torch.device(NAME, 0)
            return backend or NAME, several_gpus

        return prepare_backend

    replace(module.PartialState, "_prepare_backend", wrap, takes=["cpu", "sagemaker_dp", "backend"])
