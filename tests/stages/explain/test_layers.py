"""`repro.watch` on real wheels, which hold a stand-in for torch."""

from pathlib import Path

import pytest

from tests.support import small_torch
from tests.support.processes import reprobot

# Weights, inputs and masks follow no seed, so two builds agree only where the harness makes them.
LAYERS = """
from random import random
from torch import Module, Tensor

def noise(**options):
    return Tensor([1 + random() for _ in range(8)], **options)

class Scale(Module):
    def __init__(self):
        super().__init__()
        self._parameters["weight"] = noise(requires_grad=True)

    def forward(self, x):
        weight = self._parameters["weight"]
        slopes = [each * (2 if BUG == "gradient" else 1) for each in x.values]
        return Tensor([a * b for a, b in zip(x.values, weight.values)], sources=[(x, weight.values), (weight, slopes)])

class Norm(Module):
    def __init__(self):
        super().__init__()
        self._buffers["mean"] = noise()

    def forward(self, x):
        mean = self._buffers["mean"]
        if self.training:
            mean.copy_(Tensor(a + b * (0.9 if BUG == "buffer" else 0.1) for a, b in zip(mean.values, x.values)))
        shifts = [0] * 8 if self.training or BUG == "output" else mean.values
        return Tensor([a - b for a, b in zip(x.values, shifts)], sources=[(x, [1] * 8)])

class Dropout(Module):
    def forward(self, x):
        mask = noise().values if self.training else [1] * 8
        return Tensor([a * b for a, b in zip(x.values, mask)], sources=[(x, mask)])
"""
SCRIPT = """
import lib, repro
model = lib.Module(stem=lib.Scale(), drop=lib.Dropout(), norm=lib.Norm(), head=lib.Scale())
repro.watch(model)
model.train()(lib.noise())
model.train(False)(lib.noise())
assert not lib.BUG
"""


@pytest.mark.parametrize(
    ("bug", "layer", "what"),
    [
        ("output", "First layer to depart: norm (Norm).", "its output in evaluation mode"),
        ("buffer", "First layer to depart: norm (Norm).", "its buffer mean in training mode"),
        ("gradient", "First layer to depart: head (Scale).", "its gradient of weight in training mode"),
        ("outside the model", "no layer departs", "(14 tensors compared)"),
    ],
)
def test_the_first_layer_to_depart_is_named_given_the_good_builds_weights_and_inputs(index, write, bug, layer, what):
    torch = {"torch.py": Path(small_torch.__file__).read_text()}
    for minor, each in enumerate((None, bug)):
        index.add("lib", f"1.{minor}", f"BUG = {each!r}\n{LAYERS}", on=minor, files=torch)
    said = " ".join(reprobot("run", write("bug.py", SCRIPT), "--package", "lib").stdout.split())
    assert said.startswith("Regression in lib 1.1.")
    assert layer in said and what in said, said
