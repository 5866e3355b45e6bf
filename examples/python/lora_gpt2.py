"""Fine-tunes distilgpt2 on a text file with LoRA, which trains 0.2% of its weights.

    pip install huggingface_hub tokenizers
    python lora_gpt2.py letters.txt --prompt "Dear" [--steps 200] [--out adapter.safetensors]

`--model` takes another GPT-2 on Hugging Face, or a folder that holds one.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import winesap as ws
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from winesap import nn

MODEL = "distilbert/distilgpt2"


# The attributes have the names that the checkpoint uses.
class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        self.heads = heads
        self.c_attn = nn.Linear(width, 3 * width)
        self.c_proj = nn.Linear(width, width)

    def forward(self, states: ws.Array) -> Any:
        batch, time, width = states.shape
        parts = self.c_attn(states).reshape(batch, time, 3, self.heads, width // self.heads)
        query, key, value = ws.unstack(ws.permute_dims(parts, (2, 0, 3, 1, 4)))
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.c_proj(ws.moveaxis(mixed, 1, 2).reshape(batch, time, width))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        self.ln_1 = nn.LayerNorm(width)
        self.attn = Attention(width, heads)
        self.ln_2 = nn.LayerNorm(width)
        self.mlp = nn.Sequential(
            {
                "c_fc": nn.Linear(width, 4 * width),
                "act": nn.GELU("tanh"),
                "c_proj": nn.Linear(4 * width, width),
            }
        )

    def forward(self, states: ws.Array) -> Any:
        states = states + self.attn(self.ln_1(states))
        return states + self.mlp(self.ln_2(states))


class GPT2(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        width = config["n_embd"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.h = nn.Sequential(*(Block(width, config["n_head"]) for _ in range(config["n_layer"])))
        self.ln_f = nn.LayerNorm(width)

    def forward(self, tokens: ws.Array) -> Any:
        states = self.h(self.wte(tokens) + self.wpe.weight[: tokens.shape[1]])
        return nn.functional.linear(self.ln_f(states), self.wte.weight)


def fetch(model: str, name: str) -> Path:
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def load_pretrained(name: str) -> GPT2:
    model = GPT2(json.loads(fetch(name, "config.json").read_text()))
    stored = ws.load(fetch(name, "model.safetensors"))
    weights = {key.removeprefix("transformer."): value for key, value in stored.items()}
    # GPT-2 keeps its dense layers as (in, out), and its causal masks among the weights.
    model.load_state_dict(
        {
            key: weights[key].mT if ".c_" in key and key.endswith("weight") else weights[key]
            for key in model.state_dict()
        }
    )
    return model


def add_adapters(model: GPT2, rank: int) -> dict[str, nn.Parameter]:
    """Freezes the model, and returns the new parameters of its attention layers."""
    nn.apply_lora(model, ["c_attn"], r=rank, lora_alpha=2 * rank)
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def next_token_loss(model: GPT2, tokens: ws.Array) -> ws.Array:
    logits = model(tokens[:, :-1])
    return nn.functional.cross_entropy(
        logits.reshape(-1, logits.shape[-1]), tokens[:, 1:].reshape(-1)
    )


def continue_greedily(model: GPT2, tokens: list[int], count: int) -> list[int]:
    # A causal model does not see the padding, so one shape serves every step.
    padded = np.array([tokens + [0] * count])
    likeliest_after = ws.compile(lambda padded, place: model(padded)[0, place].argmax())
    for place in range(len(tokens), len(tokens) + count):
        padded[0, place] = int(likeliest_after(padded, place - 1))
    return [int(token) for token in padded[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--prompt", default="The")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--context", type=int, default=128, help="tokens in a sample")
    parser.add_argument("--length", type=int, default=40, help="tokens to write at the end")
    parser.add_argument("--out", help="a .safetensors file for the adapters")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(fetch(arguments.model, "tokenizer.json")))
    tokens = np.array(tokenizer.encode(arguments.text.read_text(encoding="utf-8")).ids)
    rows = len(tokens) // (arguments.context + 1)
    if rows < arguments.batch:
        parser.error(f"{len(tokens)} tokens do not fill a batch; lower --context or --batch")
    samples = ws.data.Dataset(tokens[: rows * (arguments.context + 1)].reshape(rows, -1))
    batches = ws.data.Loader(samples, arguments.batch, drop_last=True)

    model = load_pretrained(arguments.model)
    adapters = add_adapters(model, rank=8)
    optimizer = ws.optim.AdamW(adapters.values(), lr=1e-3)
    step = optimizer.compile_step(lambda batch: next_token_loss(model, batch))
    endless = (batch for _ in range(arguments.steps) for batch in batches)
    for number, batch in zip(range(1, arguments.steps + 1), endless, strict=False):
        loss = step(batch)
        if number in (1, arguments.steps) or number % 10 == 0:
            print(f"step {number}: loss {float(loss):.4f}")

    prompt = tokenizer.encode(arguments.prompt or "\n").ids
    print(tokenizer.decode(continue_greedily(model, prompt, arguments.length)))
    if arguments.out:
        ws.save(arguments.out, adapters)


if __name__ == "__main__":
    main()
