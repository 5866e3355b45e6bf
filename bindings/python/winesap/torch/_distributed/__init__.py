"""`torch.distributed` over Open MPI. See docs/distributed.md.

| File            | Its job                                                              |
|-----------------|----------------------------------------------------------------------|
| `job`           | This process's place under mpirun, told as torchrun would tell it    |
| `rendezvous`    | Makes `init_process_group` and `new_group` give our groups           |
| `group`, `work` | The process group, whose calls go through the host's memory          |
| `transport`     | Those calls, on tensors of the CPU                                   |
| `recorded`      | Exchanges that end the tape's program, and overlap its backward pass |
| `reducer`       | Averages the gradients of `DistributedDataParallel`                  |
| `data_parallel` | Puts that reducer in the place of PyTorch's                          |
| `batch_norm`    | `SyncBatchNorm`                                                      |
"""

from __future__ import annotations

import importlib

import torch

from winesap.torch._distributed.job import export_place


def register_backend() -> None:
    if not torch.distributed.is_available():
        return
    export_place()
    # These subclass what a build without `torch.distributed` lacks.
    for part in ("rendezvous", "data_parallel", "batch_norm"):
        importlib.import_module(f"{__name__}.{part}").apply()
