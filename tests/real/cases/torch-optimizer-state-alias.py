"""Stepping an optimizer must not alter the one whose state it was loaded from."""

import torch


def make():
    weight = torch.nn.Parameter(torch.zeros(3))
    weight.grad = torch.ones(3)
    return weight, torch.optim.SGD([weight], lr=0.5, momentum=0.5)


weight, donor = make()
donor.step()
before = donor.state[weight]["momentum_buffer"].tolist()
_, receiver = make()
receiver.load_state_dict(donor.state_dict())
receiver.step()
after = donor.state[weight]["momentum_buffer"].tolist()
assert after == before, f"donor momentum moved from {before} to {after}"
