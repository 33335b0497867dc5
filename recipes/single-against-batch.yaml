# One input must get the same answer alone as in a batch. There is no threshold: the variants are compared with
# each other. Up to 1.5.1, a BatchNorm whose tracking is switched off evaluates with its batch's statistics.
package: torch
versions: [1.5.1, 1.6.0]
variants:
  alone: {env: {BATCH: "1"}}
  in-a-batch: {env: {BATCH: "8"}}
script: |
  import os

  import repro
  import torch
  from torch import nn

  torch.manual_seed(int(os.environ["REPRO_SEED"]))
  model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 4, 6))
  model[1].track_running_stats = False  # frozen for fine-tuning
  images = torch.randn(8, 3, 8, 8)
  repro.record("logits", model.eval()(images[: int(os.environ["BATCH"])])[0])
