"""The `torch.compile` back end. It must work with PyTorch 2.2, and without the device."""
