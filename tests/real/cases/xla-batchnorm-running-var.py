"""BatchNorm's running variance must be updated with the unbiased estimate on every device."""

import os

import torch

device = os.environ["REPRO_DEVICE"]
if device == "xla":
    import torch_xla  # noqa: F401

torch.manual_seed(0)
batch = torch.randn(4, 3) * 3
norm = torch.nn.BatchNorm1d(3).to(device)
norm(batch.to(device))
gap = float((norm.running_var.cpu() - (0.9 + 0.1 * batch.var(0))).abs().max())
assert gap < 1e-4, f"running variance is off by {gap:g}"
