"""Times PyTorch's ordinary training loop on language models, with one length and with many.

    python bench/torch_lengths.py [--device winesap] [--compile] [bert bert~ smollm smollm~ t5 t5~]

A name with `~` gets a new sequence length at each step, as padded batches of text do. The models
come from transformers, with random weights. `--device cuda` or `mps` times PyTorch itself.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

# Step 1 makes the optimizer's state, step 2 runs uncompiled, and step 3 compiles.
WARM_UP_STEPS = 3
IGNORED_LABEL = -100

Batch = dict[str, torch.Tensor]


def padded(rows: int, length: int) -> Batch:
    """The first row is full, and the others end anywhere in the second half."""
    ends = torch.tensor(
        [length, *(random.randint(length // 2, length - 1) for _ in range(rows - 1))]
    )
    mask = torch.arange(length) < ends[:, None]
    return {"input_ids": torch.randint(5, 30000, (rows, length)), "attention_mask": mask.long()}


def as_labels(text: Batch) -> Batch:
    return {"labels": torch.where(text["attention_mask"] > 0, text["input_ids"], IGNORED_LABEL)}


def classified(draw_length: Callable[[int], int]) -> Batch:
    return padded(16, draw_length(128)) | {"labels": torch.randint(2, (16,))}


def continued(draw_length: Callable[[int], int]) -> Batch:
    text = padded(4, draw_length(512))
    return text | as_labels(text)


def translated(draw_length: Callable[[int], int]) -> Batch:
    return padded(16, draw_length(128)) | as_labels(padded(16, draw_length(64)))


@dataclass(frozen=True)
class Workload:
    model: str
    config: str
    settings: dict[str, Any]
    make_batch: Callable[[Callable[[int], int]], Batch]


SMOLLM_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}
WORKLOADS = {
    "bert": Workload("BertForSequenceClassification", "BertConfig", {}, classified),
    "smollm": Workload("LlamaForCausalLM", "LlamaConfig", SMOLLM_135M, continued),
    "t5": Workload(
        "T5ForConditionalGeneration", "T5Config", {"decoder_start_token_id": 0}, translated
    ),
}


def batches_for(name: str, count: int, device: str) -> list[Batch]:
    """Lengths that vary lie in the top third, and none comes again before all have come."""
    unused: dict[int, list[int]] = {}

    def draw_length(longest: int) -> int:
        if not name.endswith("~"):
            return longest
        if not unused.get(longest):
            unused[longest] = random.sample(range(longest * 2 // 3, longest + 1), longest // 3)
        return unused[longest].pop()

    batches = (WORKLOADS[name.removesuffix("~")].make_batch(draw_length) for _ in range(count))
    return [{key: x.to(device) for key, x in batch.items()} for batch in batches]


def time_workload(name: str, device: str, is_compiled: bool, steps: int) -> tuple[float, float]:
    """The seconds of the warm-up, and the mean milliseconds of the steps after it."""
    transformers, workload = importlib.import_module("transformers"), WORKLOADS[name.rstrip("~")]
    random.seed(0)
    torch.manual_seed(0)
    config = getattr(transformers, workload.config)(**workload.settings)
    model = getattr(transformers, workload.model)(config).to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5)
    backend = "winesap" if device == "winesap" else "inductor"
    forward = torch.compile(model, backend=backend) if is_compiled else model

    def seconds_for(batches: Sequence[Batch]) -> float:
        start = time.perf_counter()
        for batch in batches:
            optimizer.zero_grad()
            loss = forward(**batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        loss.item()
        return time.perf_counter() - start

    batches = batches_for(name, WARM_UP_STEPS + steps, device)
    return seconds_for(batches[:WARM_UP_STEPS]), seconds_for(batches[WARM_UP_STEPS:]) / steps * 1e3


def main() -> None:
    names = [name + mark for name in WORKLOADS for mark in ("", "~")]
    parser = argparse.ArgumentParser(description="Times training with lengths that vary.")
    parser.add_argument("workloads", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--device", default="winesap")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--steps", type=int, default=40)
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(names):
        parser.error(f"the workloads are {names}, not {unknown}")
    if arguments.device == "winesap":
        importlib.import_module("winesap.torch").set_strict(True)
    times: dict[str, float] = {}
    for name in arguments.workloads:
        warm_up, times[name] = time_workload(
            name, arguments.device, arguments.compile, arguments.steps
        )
        fixed = times.get(name.removesuffix("~")) if name.endswith("~") else None
        ratio = f", {times[name] / fixed:.2f} times that of one length" if fixed else ""
        print(f"{name}: {times[name]:.1f} ms a step{ratio}; warm-up {warm_up:.1f} s", flush=True)
        torch.compiler.reset()
        gc.collect()


if __name__ == "__main__":
    main()
