"""No assertion: the printed value is what changes between releases."""

import torch

torch.manual_seed(0)
print("all ones:", bool((torch.nn.BatchNorm2d(4).weight == 1).all()))
