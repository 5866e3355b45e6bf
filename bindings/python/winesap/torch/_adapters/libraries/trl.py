"""TRL chooses its device through transformers. This only keeps `SFTTrainer`'s step whole.

It reads its metrics between the forward and the backward pass, so the GPU would idle while the host
records the latter. They are only averaged when they are logged, and are now read then.
"""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._adapters import adapts, is_named, replace
from winesap.torch._adapters.patching import overriding


class _Metric(torch.Tensor):
    """What is computed from one is one too."""

    def item(self) -> Any:
        plain = self.as_subclass(torch.Tensor).detach()
        # The host has counts of tokens without waiting, and they are not all kept in lists.
        return plain if plain.is_floating_point() else plain.item()


def _read(metrics: dict[str, list[Any]]) -> None:
    for values in metrics.values():
        values[:] = [x.item() if isinstance(x, torch.Tensor) else x for x in values]


@adapts("trl.trainer.sft_trainer")
def _read_metrics_when_logged(module: Any) -> None:
    def wrap_loss(theirs: Any) -> Any:
        def compute_loss(trainer: Any, *args: Any, **kwargs: Any) -> Any:
            # The user's own loss function might gather something that it needs at once.
            if not is_named(trainer.args.device) or trainer.compute_loss_func is not None:
                return theirs(trainer, *args, **kwargs)
            gather = trainer.accelerator.gather_for_metrics

            def gather_metric(value: Any, *given: Any, **options: Any) -> Any:
                gathered = gather(value, *given, **options)
                return gathered.as_subclass(_Metric) if torch.is_tensor(gathered) else gathered

            with overriding(trainer.accelerator, "gather_for_metrics", gather_metric):
                return theirs(trainer, *args, **kwargs)

        return compute_loss

    def wrap_log(theirs: Any) -> Any:
        def log(trainer: Any, *args: Any, **kwargs: Any) -> None:
            for metrics in trainer._metrics.values():
                _read(metrics)
            theirs(trainer, *args, **kwargs)

        return log

    replace(module.SFTTrainer, "compute_loss", wrap_loss)
    replace(module.SFTTrainer, "log", wrap_log)
