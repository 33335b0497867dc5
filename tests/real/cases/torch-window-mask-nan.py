"""Banded attention over a long sequence must not produce NaN on CPU."""

import torch

torch.manual_seed(1)
length = 900
pos = torch.arange(length)
lag = pos[:, None] - pos[None, :]
band = torch.zeros(length, length).masked_fill((lag < 0) | (lag > 16), -float("inf"))
attn = torch.nn.MultiheadAttention(8, 2)
tokens = torch.randn(length, 1, 8)
out, _ = attn(tokens, tokens, tokens, attn_mask=band, need_weights=False)
bad = int(out.isnan().sum())
assert bad == 0, f"{bad} NaN values"
