# Wrong only on XLA: BatchNorm updates its running variance with the biased estimate. The script asserts nothing
# and does not say where to look. Its output is compared across devices, and `watch` names the layer.
package: torch_xla
versions: [2.6.0, 2.7.0]
devices: [cpu, xla-cpu]
script: |
  import os
  from collections import OrderedDict

  import repro
  import torch
  from torch import nn

  device = os.environ["REPRO_DEVICE"]
  if device == "xla":
      import torch_xla

  torch.manual_seed(int(os.environ["REPRO_SEED"]))
  model = nn.Sequential(OrderedDict(
      embed=nn.Linear(8, 16),
      act=nn.GELU(),
      mix=nn.Linear(16, 16),
      norm=nn.BatchNorm1d(16),
      head=nn.Linear(16, 4),
  )).to(device)
  repro.watch(model)

  batches = (torch.randn(6, 4, 8) * 10).to(device)
  for batch in batches[1:]:
      model.train()(batch)
  repro.record("logits", model.eval()(batches[0]))
