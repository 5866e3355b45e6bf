"""Trains a small language model with `Trainer`, in one process or under torchrun."""

import argparse
import hashlib
import json
import os

import torch
import transformers
from accelerate.utils import gather_object

WORDS = 32


def sentences(count):
    """They count upwards, and their lengths differ."""
    starts, lengths = torch.randint(WORDS, [count]), torch.randint(5, 13, [count])
    rows = [(start + torch.arange(n)) % WORDS for start, n in zip(starts, lengths, strict=True)]
    return [{"input_ids": row} for row in rows]


def pad(samples):
    rows = [sample["input_ids"] for sample in samples]
    labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
    return {"input_ids": labels.clamp(min=0), "attention_mask": labels >= 0, "labels": labels}


def accuracy(evaluation):
    guesses, labels = evaluation.predictions[:, :-1].argmax(-1), evaluation.label_ids[:, 1:]
    return {"accuracy": (guesses == labels)[labels >= 0].mean(), "sentences": len(labels)}


def make_trainer(options):
    transformers.set_seed(0)
    width, layers, steps = (256, 4, 60) if options.large else (16, 1, 4)
    shape = {"hidden_size": width, "intermediate_size": 2 * width, "num_hidden_layers": layers}
    config = transformers.LlamaConfig(vocab_size=WORDS, num_attention_heads=2, **shape)
    config.keys_to_ignore_at_inference = ["past_key_values"]
    own = 8 // int(os.environ.get("WORLD_SIZE", 1))
    arguments = transformers.TrainingArguments(
        "run",
        per_device_train_batch_size=own,
        per_device_eval_batch_size=own,
        gradient_accumulation_steps=options.accumulate,
        learning_rate=3e-3,
        max_steps=steps,
        logging_steps=1,
        save_steps=steps // 2,
        disable_tqdm=True,
    )
    return transformers.Trainer(
        transformers.LlamaForCausalLM(config),
        arguments,
        pad,
        sentences(8 * steps * options.accumulate),
        sentences(11),
        compute_metrics=accuracy,
    )


def digests(model):
    """Of the weights of each rank."""
    weights = b"".join(x.detach().cpu().numpy().tobytes() for x in model.parameters())
    return gather_object([hashlib.sha256(weights).hexdigest()])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--accumulate", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="also repeat the second half")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()

    trainer = make_trainer(options)
    trainer.train()
    results = {"losses": [x["loss"] for x in trainer.state.log_history if "loss" in x]}
    results |= trainer.evaluate() | {"weights": digests(trainer.model)}
    if options.resume:
        trainer = make_trainer(options)
        trainer.train(f"run/checkpoint-{trainer.args.save_steps}")
        results["resumed"] = digests(trainer.model)
    if trainer.is_world_process_zero():
        print(json.dumps(results))


if __name__ == "__main__":
    main()
