# Right on the CPU, wrong on XLA, and a newer build fixes it: a float32 BatchNorm must take bfloat16 input.
package: torch_xla
versions: [2.6.0, 2.7.0]
devices: [cpu, xla-cpu]
script: |
  import os

  import torch

  device = os.environ["REPRO_DEVICE"]
  if device == "xla":
      import torch_xla

  torch.manual_seed(0)
  batch = torch.randn(2, 3, 7, 7).bfloat16()
  normalised = torch.nn.BatchNorm2d(3).eval().to(device)(batch.to(device))
  assert torch.allclose(normalised.detach().cpu().float(), batch.float(), atol=0.05)
