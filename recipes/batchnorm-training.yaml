# Training depends on the torch version. With BatchNorm's tracking switched off, a small network overfits one
# sample. Its evaluation error falls on 1.5.1 and never from 1.6.0, which evaluates with the stale buffers.
package: torch
versions: [1.5.1, 1.6.0]
metrics:
  eval_error: {higher_is_better: false, max: 0.2}
variants:
  as-reported: {}
  workaround: {env: {DROP_BUFFERS: "1"}}
script: |
  import os
  from collections import OrderedDict

  import repro
  import torch
  from torch import nn

  torch.manual_seed(int(os.environ["REPRO_SEED"]))
  model = nn.Sequential(OrderedDict(
      stem=nn.Conv2d(3, 32, 3, padding=1),
      act=nn.ReLU(),
      conv=nn.Conv2d(32, 32, 3, padding=1),
      norm=nn.BatchNorm2d(32),
      squash=nn.Tanh(),
      head=nn.Conv2d(32, 1, 1),
  ))
  model.norm.track_running_stats = False
  if os.environ.get("DROP_BUFFERS"):
      model.norm.running_mean = model.norm.running_var = None
  repro.watch(model)

  sample = torch.rand(1, 3, 64, 64) * 0.1 + 2
  target = (sample[:, :1] - sample[:, :1].mean()) / sample[:, :1].std()
  optimiser = torch.optim.Adam(model.parameters(), lr=1e-3)
  for step in range(400):
      optimiser.zero_grad()
      (model.train()(sample) - target).pow(2).mean().backward()
      optimiser.step()
      if step % 10 == 0:
          with torch.no_grad():
              repro.metric("eval_error", (model.eval()(sample) - target).abs().mean(), step=step)
