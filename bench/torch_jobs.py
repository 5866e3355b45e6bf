"""Times one job of real_models.py: PyTorch's ordinary loop on a model with random weights.

It builds the model, prints a line, and waits for one. Then it runs, and prints a line of JSON.
With `--compile` the first steps, which take minutes, come before the wait.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import random
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

FIRST_STEPS = 3
IGNORED_LABEL = -100
CLASSES = 100
WORDS = 10_000
SMOLLM_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}

Batch = dict[str, torch.Tensor]
# Given the longest length, it gives that of the next batch.
Lengths = Callable[[int], int]


def transformer(model: str, config: str, **settings: object) -> Any:  # noqa: ANN401
    library = importlib.import_module("transformers")
    return getattr(library, model)(getattr(library, config)(**settings))


def bert() -> Any:  # noqa: ANN401
    return transformer("BertForSequenceClassification", "BertConfig")


def smollm() -> Any:  # noqa: ANN401
    return transformer("LlamaForCausalLM", "LlamaConfig", **SMOLLM_135M)


def t5() -> Any:  # noqa: ANN401
    return transformer("T5ForConditionalGeneration", "T5Config", decoder_start_token_id=0)


def from_timm(name: str) -> Callable[[], Any]:
    return lambda: importlib.import_module("timm").create_model(name, num_classes=CLASSES)


class WordModel(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 256)
        self.recurrent = nn.LSTM(256, 512, num_layers=2, batch_first=True)
        self.head = nn.Linear(512, WORDS)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        states, _ = self.recurrent(self.embedding(words))
        logits: torch.Tensor = self.head(states)
        return logits.flatten(0, 1)


def padded(rows: int, length: int) -> Batch:
    """The first row is full, and the others end anywhere in the second half."""
    ends = torch.tensor(
        [length, *(random.randint(length // 2, length - 1) for _ in range(rows - 1))]
    )
    mask = torch.arange(length) < ends[:, None]
    return {"input_ids": torch.randint(5, 30000, (rows, length)), "attention_mask": mask.long()}


def as_labels(text: Batch) -> Batch:
    return {"labels": torch.where(text["attention_mask"] > 0, text["input_ids"], IGNORED_LABEL)}


def classified(length: Lengths) -> Batch:
    return padded(16, length(128)) | {"labels": torch.randint(2, (16,))}


def continued(length: Lengths) -> Batch:
    text = padded(4, length(512))
    return text | as_labels(text)


def translated(length: Lengths) -> Batch:
    return padded(16, length(128)) | as_labels(padded(16, length(64)))


def sentences(length: Lengths) -> Batch:
    words, following = torch.randint(WORDS, (2, 32, length(70)))
    return {"inputs": words, "targets": following.flatten()}


def photos(_: Lengths) -> Batch:
    return {"inputs": torch.rand(32, 3, 224, 224), "targets": torch.randint(CLASSES, (32,))}


TRAINED: dict[str, tuple[Callable[[], Any], Callable[[Lengths], Batch]]] = {
    "bert": (bert, classified),
    "smollm": (smollm, continued),
    "t5": (t5, translated),
    "lstm": (WordModel, sentences),
    "resnet50": (from_timm("resnet50"), photos),
    "efficientnet": (from_timm("efficientnet_b0"), photos),
    "vit": (from_timm("vit_small_patch16_224"), photos),
    "convnext": (from_timm("convnext_tiny"), photos),
    "mobilenet": (from_timm("mobilenetv3_large_100"), photos),
}


@dataclass(frozen=True)
class Job:
    name: str
    device: str
    precision: str
    is_compiled: bool
    steps: int


def wait_for_turn() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def varying_lengths() -> Lengths:
    """They lie among the longest 43, and none comes again before all have come."""
    unused: dict[int, list[int]] = {}

    def draw(longest: int) -> int:
        if not unused.get(longest):
            unused[longest] = [*random.sample(range(longest - 42, longest), 42), longest]
        return unused[longest].pop()

    return draw


def train(job: Job, model: Any, batches: Sequence[Batch]) -> list[float]:  # noqa: ANN401
    """The seconds of the first steps, and of a step in each half of the rest."""
    model.to(job.device).train()
    batches = [{key: x.to(job.device) for key, x in batch.items()} for batch in batches]
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5)
    backend = "winesap" if job.device == "winesap" else "inductor"
    forward = torch.compile(model, backend=backend) if job.is_compiled else model

    def seconds_for(part: Sequence[Batch]) -> float:
        start = time.perf_counter()
        for batch in part:
            optimizer.zero_grad()
            with torch.autocast(job.device, torch.bfloat16, enabled=job.precision == "bf16"):
                if "targets" in batch:
                    loss = nn.functional.cross_entropy(forward(batch["inputs"]), batch["targets"])
                else:
                    loss = forward(**batch).loss
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        loss.item()
        return time.perf_counter() - start

    first, middle = seconds_for(batches[:FIRST_STEPS]), FIRST_STEPS + job.steps // 2
    if job.is_compiled:
        wait_for_turn()
    halves = batches[FIRST_STEPS:middle], batches[middle:]
    return [first, *(seconds_for(half) / len(half) for half in halves if half)]


def generate(job: Job, model: Any) -> list[float]:  # noqa: ANN401
    """The seconds of the first four tokens, and of a token after a short and a longer prompt."""
    model.to(job.device, torch.bfloat16 if job.precision == "bf16" else torch.float32).eval()

    def seconds_for(prompt: int, tokens: int) -> float:
        start = time.perf_counter()
        given = torch.randint(5, 30000, (1, prompt)).to(job.device)
        model.generate(given, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False).cpu()
        return time.perf_counter() - start

    first = seconds_for(20, 4)
    return [first, *(seconds_for(prompt, 32) / 32 for prompt in (30, 70) if job.steps)]


def reinforce(job: Job, algorithm: Any) -> list[float]:  # noqa: ANN401
    """The seconds of PPO's first round, and of a move in each later one, training included."""
    agent = algorithm("MlpPolicy", "CartPole-v1", device=job.device, seed=0)

    def seconds_for_round() -> float:
        start = time.perf_counter()
        agent.learn(agent.n_steps, reset_num_timesteps=False)
        return time.perf_counter() - start

    first = seconds_for_round()
    return [first, *(seconds_for_round() / agent.n_steps for _ in range(2) if job.steps)]


def prepare(job: Job) -> Callable[[], list[float]]:
    """All that needs no device."""
    random.seed(0)
    torch.manual_seed(0)
    if job.name == "generate":
        return functools.partial(generate, job, smollm())
    if job.name == "ppo":
        return functools.partial(reinforce, job, importlib.import_module("stable_baselines3").PPO)
    make_model, make_batch = TRAINED[job.name.removesuffix("~")]
    lengths = varying_lengths() if job.name.endswith("~") else int
    batches = [make_batch(lengths) for _ in range(FIRST_STEPS + job.steps)]
    return functools.partial(train, job, make_model(), batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("name", "device", "precision"):
        parser.add_argument(name)
    parser.add_argument("--compile", dest="is_compiled", action="store_true")
    parser.add_argument("--steps", type=int, default=40)
    job = Job(**vars(parser.parse_args()))
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    if job.device == "winesap":
        importlib.import_module("winesap.torch").set_strict(True)
    run = prepare(job)
    if not job.is_compiled:
        wait_for_turn()
    first, *later = run()
    # MPS keeps no peak.
    peak = getattr(getattr(torch, job.device), "max_memory_allocated", lambda: None)()
    print(json.dumps({"first": first, "later": later, "peak_bytes": peak}), flush=True)


if __name__ == "__main__":
    main()
