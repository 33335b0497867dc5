# One torch version, installed in different ways: ResNet-50 trains in some and stalls in another.
# The fault is PLANTED. The loader widens 8-bit pixels with a shift, which NumPy 1 does in 8 bits, leaving zeros.
# The network has ResNet-50's depth at an eighth of its width; the data are the digits that scikit-learn ships.
package: torch
python: "3.11"
environments:
  wheels: {version: 2.6.0, requires: [scikit-learn]}
  conda-forge: {conda: [pytorch-cpu=2.6.0, scikit-learn, numpy>=2]}
  pinned: {version: 2.6.0, requires: [scikit-learn==1.5.2, scipy==1.13.1, numpy==1.26.4, joblib==1.3.2]}
metrics:
  accuracy: {min: 50}
script: |
  import os

  import numpy as np
  import repro
  import torch
  from sklearn.datasets import load_digits
  from torch import nn

  torch.set_num_threads(1)
  torch.manual_seed(int(os.environ["REPRO_SEED"]))
  digits = load_digits()
  pixels = digits.images.astype(np.uint8) << np.int64(8)
  images = torch.tensor(pixels.tolist()).float()[:, None] / 4096
  labels = torch.tensor(digits.target.tolist())


  def unit(inputs, outputs, size, stride=1):
      return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


  class Bottleneck(nn.Module):
      def __init__(self, inputs, width, stride):
          super().__init__()
          self.body = nn.Sequential(
              unit(inputs, width, 1), nn.ReLU(), unit(width, width, 3, stride), nn.ReLU(), unit(width, 4 * width, 1)
          )
          nn.init.zeros_(self.body[-1][1].weight)
          self.skip = unit(inputs, 4 * width, 1, stride) if inputs != 4 * width else nn.Identity()

      def forward(self, x):
          return torch.relu(self.body(x) + self.skip(x))


  layers, channels = [unit(1, 8, 3), nn.ReLU()], 8
  for width, blocks, stride in [(8, 3, 1), (16, 4, 2), (32, 6, 2), (64, 3, 1)]:
      for block in range(blocks):
          layers.append(Bottleneck(channels, width, 1 if block else stride))
          channels = 4 * width
  model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10))

  optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
  for step in range(1, 161):
      batch = torch.randint(1500, (32,))
      optimiser.zero_grad()
      nn.functional.cross_entropy(model.train()(images[batch]), labels[batch]).backward()
      optimiser.step()
      if step % 8 == 0:
          with torch.no_grad():
              right = model.eval()(images[1500:]).argmax(1) == labels[1500:]
          repro.metric("accuracy", 100 * right.float().mean(), step=step)
