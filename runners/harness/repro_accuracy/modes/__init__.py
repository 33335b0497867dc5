"""Each file here is a mode, under its name. It has `run(model, inputs)`, which returns the model's named tensors.

It may also set `DTYPE`, a `reference` to run in float64 in place of eager, and for each kind of tensor the `SLACK`
below which a distance says nothing.
"""
