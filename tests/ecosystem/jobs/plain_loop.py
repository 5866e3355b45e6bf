"""Fits a small network to fresh noise: plain_loop.py DEVICE [LEARNING_RATE]."""

import sys

import torch
from torch import nn

device, rate = sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 0.01
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=rate)
for _ in range(3):
    x = torch.randn(32, 8, device=device)
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), x[:, :1]).backward()
    optimizer.step()
