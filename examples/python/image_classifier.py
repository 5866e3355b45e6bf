"""Trains a small convolutional network on Fashion-MNIST, or on a folder of photos for each class.

python image_classifier.py [--data FOLDER] [--epochs 5] [--out weights.safetensors]
"""

from __future__ import annotations

import argparse

import winesap as ws
from winesap import nn


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


def accuracy(model: nn.Module, samples: ws.data.Dataset) -> float:
    model.eval()
    count_hits = ws.compile(lambda images, labels: (model(images).argmax(axis=1) == labels).sum())
    batches = ws.data.Loader(samples, 250, shuffle=False)
    return sum(int(count_hits(images, labels)) for images, labels in batches) / len(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="fashion-mnist")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--out", help="a .safetensors or .npz file for the weights")
    arguments = parser.parse_args()

    train, test, classes = ws.data.load_images(arguments.data, side=32)
    _, channels, height, width = train[:1][0].shape
    model = nn.Sequential(
        block(channels, 16),
        block(16, 32),
        nn.Flatten(),
        nn.Linear(32 * (height // 4) * (width // 4), len(classes)),
    )

    def shift_and_mirror(images: ws.Array) -> ws.Array:
        return ws.data.random_horizontal_flip(ws.data.random_crop(images, (height, width), 1))

    batches = ws.data.Loader(train.augment(shift_and_mirror), 64)
    optimizer = ws.optim.AdamW(model.parameters(), lr=2e-3)
    step = optimizer.compile_step(lambda x, y: nn.functional.cross_entropy(model(x), y))
    for epoch in range(1, arguments.epochs + 1):
        model.train()
        # Nothing is read until the epoch ends, so the device never waits for Python.
        losses = [step(images, labels) for images, labels in batches]
        loss = sum(map(float, losses)) / len(losses)
        print(f"epoch {epoch}: loss {loss:.4f}, test accuracy {accuracy(model, test):.4f}")
    if arguments.out:
        ws.save(arguments.out, model.state_dict())


if __name__ == "__main__":
    main()
