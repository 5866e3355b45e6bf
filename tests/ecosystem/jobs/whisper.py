"""Trains a small Whisper with `Seq2SeqTrainer` to name the pitches of tones."""

import json

import numpy as np
import torch
from transformers import (
    GenerationConfig,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    set_seed,
)

TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "decoder_start_token_id": 1, "eos_token_id": 2}
set_seed(0)
extractor = WhisperFeatureExtractor(chunk_length=1)


def melody():
    notes = np.random.randint(3, 24, np.random.randint(2, 6))
    sound = np.concatenate([np.sin(np.arange(3000) * note / 20) for note in notes])
    features = extractor(sound, sampling_rate=16000).input_features[0]
    return {"input_features": torch.tensor(features), "labels": torch.tensor([*notes, 2])}


def collate(examples):
    labels = [x["labels"] for x in examples]
    return {
        "input_features": torch.stack([x["input_features"] for x in examples]),
        "labels": torch.nn.utils.rnn.pad_sequence(labels, batch_first=True, padding_value=-100),
    }


config = WhisperConfig(
    vocab_size=24,
    d_model=32,
    max_source_positions=50,
    max_target_positions=16,
    init_std=0.2,
    begin_suppress_tokens=None,
    **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
    **TOKENS,
)
model = WhisperForConditionalGeneration(config)
model.generation_config = GenerationConfig(max_length=7, suppress_tokens=[0, 1], **TOKENS)
arguments = Seq2SeqTrainingArguments(
    "out",
    max_steps=4,
    learning_rate=1e-3,
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    predict_with_generate=True,
    save_strategy="no",
    disable_tqdm=True,
    report_to="none",
)
trainer = Seq2SeqTrainer(model, arguments, collate, [melody() for _ in range(32)])
trainer.train()
heard = trainer.predict([melody() for _ in range(4)])
print(json.dumps({"loss": heard.metrics["test_loss"], "tokens": heard.predictions.tolist()}))
