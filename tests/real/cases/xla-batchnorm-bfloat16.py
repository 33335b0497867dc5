"""A float32 BatchNorm in eval mode must accept bfloat16 input on XLA, as it does on CPU."""

import torch
import torch_xla  # noqa: F401

torch.manual_seed(0)
batch = torch.randn(2, 3, 7, 7).bfloat16()


def normalise(device):
    return torch.nn.BatchNorm2d(3).eval().to(device)(batch.to(device)).detach().cpu().float()


assert torch.allclose(normalise("cpu"), normalise("xla"), atol=0.05)
