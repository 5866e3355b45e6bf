"""Loads the `cnn` that an example left in a folder, and compares predictions with the example's."""

import sys
from pathlib import Path

import numpy as np
import winesap as ws
from winesap import nn

folder = Path(sys.argv[1])
model = nn.Sequential(
    *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
    *(nn.Linear(64 * 3 * 3, 64), nn.ReLU(), nn.Linear(64, 10)),
)
model.load_state_dict(ws.load(folder / "cnn.safetensors"))

tests = ws.data.load_images("fashion-mnist").test
batches = [
    (np.asarray(model(images)), np.asarray(labels))
    for images, labels in ws.data.Loader(tests, batch_size=250, shuffle=False)
]
logits, labels = (np.concatenate(parts) for parts in zip(*batches))
theirs = np.load(folder / "logits.npy")

accuracy = np.mean(theirs.argmax(axis=1) == labels)
same = np.sum(logits.argmax(axis=1) == theirs.argmax(axis=1))
gap = np.abs(logits - theirs).max()
print(
    f"{folder}: accuracy {accuracy:.4f}; Python predicts the same class for {same} of "
    f"{len(labels)} images, and logits within {gap:.1e}"
)
sys.exit(0 if accuracy > 0.84 and same == len(labels) and gap < 1e-4 else 1)
