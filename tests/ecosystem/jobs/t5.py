"""Trains a small T5 to reverse sequences in a loop of accelerate's, then searches with beams."""

import json

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import T5Config, T5ForConditionalGeneration, get_linear_schedule_with_warmup


def collate(sequences):
    tokens = pad_sequence(sequences, batch_first=True)
    labels = pad_sequence([x.flip(0) for x in sequences], batch_first=True, padding_value=-100)
    return {"input_ids": tokens, "attention_mask": (tokens != 0).long(), "labels": labels}


set_seed(0)
accelerator = Accelerator()
sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
config = T5Config(vocab_size=40, dropout_rate=0.0, decoder_start_token_id=0, **sizes)
model = T5ForConditionalGeneration(config)
sequences = [torch.randint(2, 40, [length]) for length in torch.randint(4, 14, [16])]
loader = DataLoader(sequences, batch_size=4, shuffle=True, collate_fn=collate)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
schedule = get_linear_schedule_with_warmup(optimizer, 0, len(loader))
model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)

for batch in loader:
    accelerator.backward(model(**batch).loss)
    accelerator.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()

del batch["labels"]
options = {"num_beams": 2, "max_new_tokens": 4, "return_dict_in_generate": True}
found = model.eval().generate(**batch, **options, output_scores=True)
print(json.dumps({"tokens": found.sequences.tolist(), "scores": found.sequences_scores.tolist()}))
