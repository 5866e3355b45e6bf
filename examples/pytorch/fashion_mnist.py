"""Trains a small convolutional network on Fashion-MNIST, with an ordinary PyTorch loop.

python examples/pytorch/fashion_mnist.py                      # on the winesap device
python examples/pytorch/fashion_mnist.py --route compile      # CPU tensors, from PyTorch 2.2.2 on
"""

import argparse
import importlib

import numpy as np
import torch
import winesap as ws
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def as_dataset(arrays: list[ws.Array]) -> TensorDataset:
    images, labels = (torch.from_numpy(np.array(array)) for array in arrays)
    return TensorDataset(images, labels.long())


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a PyTorch model on Winesap.")
    parser.add_argument("--route", choices=["device", "compile", "both"], default="device")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--images", type=int, default=60000, help="how many to train on")
    arguments = parser.parse_args()

    device = "cpu"
    if arguments.route != "compile":
        importlib.import_module("winesap.torch")  # Registers the device.
        device = "winesap"
    clothes = ws.data.load_images("fashion-mnist")
    train = as_dataset(list(clothes.train[: arguments.images]))
    test = as_dataset(list(clothes.test[: arguments.images // 6]))

    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(800, 10)),
    ).to(device)
    run = model if arguments.route == "device" else torch.compile(model, backend="winesap")
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)

    for epoch in range(1, arguments.epochs + 1):
        model.train()
        for images, labels in DataLoader(train, 64, shuffle=True, drop_last=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(run(images.to(device)), labels.to(device)).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            right = sum(
                (run(images.to(device)).argmax(1) == labels.to(device)).sum()
                for images, labels in DataLoader(test, 500)
            )
        print(f"epoch {epoch}: test accuracy {int(right) / len(test):.3f}")


if __name__ == "__main__":
    main()
