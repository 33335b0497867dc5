"""One sample at a time, where the reference takes them all at once."""

from typing import Any, Dict, List

import torch
from repro_accuracy.answering import parts_of
from repro_accuracy.modes import eager


def run(model: Any, inputs: List[Any]) -> Dict[str, Any]:
    sizes = {len(each) for each in inputs if _has_samples(each)}
    if len(sizes) != 1 or min(sizes) < 2:
        raise ValueError("the inputs are no batch: their first dimensions must be equal, and above 1")
    samples = [[each[at : at + 1] if _has_samples(each) else each for each in inputs] for at in range(min(sizes))]
    answers = [eager.run(model, sample) for sample in samples]
    outputs = [each for key, each in answers[0].items() if not parts_of(key)[1]]
    if not all(_has_samples(each) and len(each) == 1 for each in outputs):
        raise ValueError("the outputs are no batch: their first dimension must be the sample")
    return {key: torch.cat([answer[key] for answer in answers]) for key, each in answers[0].items() if each.dim()}


def _has_samples(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.dim())
