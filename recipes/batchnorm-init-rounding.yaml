# Rounding or a bug? Between these releases BatchNorm's initial weights went from uniform to ones. Activations
# grew, and a comparison of a model with its exported form, BatchNorm folded in, began to miss its tolerance.
package: torch
versions: [1.1.0, 1.2.0]
tolerance: {rtol: 1e-3, atol: 2e-7}
variants:
  eager: {}
  folded: {env: {FOLD: "1"}}
script: |
  import copy
  import os

  import repro
  import torch
  from torch import nn

  torch.manual_seed(int(os.environ["REPRO_SEED"]))
  pairs = [nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16)) for _ in range(8)]
  for conv, norm in pairs:
      nn.init.kaiming_normal_(conv.weight, nonlinearity="linear")
  model = nn.Sequential(*pairs).eval()
  images = torch.randn(4, 16, 32, 32)

  with torch.no_grad():
      exact = copy.deepcopy(model).double()(images.double())
      if os.environ.get("FOLD"):
          for conv, norm in pairs:
              scale = norm.weight / (norm.running_var + norm.eps).sqrt()
              conv.weight.mul_(scale[:, None, None, None])
              conv.bias.sub_(norm.running_mean).mul_(scale).add_(norm.bias)
          model = nn.Sequential(*(conv for conv, _ in pairs))
      repro.record("features", model(images), reference=exact)
