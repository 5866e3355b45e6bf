"""What PyTorch's two routes share, and the `torch.compile` back end.

This is apart from `winesap.torch`, whose import takes PyTorch's only slot for an outside device
and needs a recent PyTorch. The back end must do neither.
"""
