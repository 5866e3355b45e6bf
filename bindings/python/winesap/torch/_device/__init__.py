"""The `winesap` device. It needs PyTorch 2.10, and only `import winesap.torch` registers it."""
