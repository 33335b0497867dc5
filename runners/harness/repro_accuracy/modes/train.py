"""Some steps of learning fixed, random labels for the inputs, and then the result in evaluation mode."""

import re
from typing import Any, Dict, Iterator, List, Tuple

import numpy
import torch
from repro_accuracy import devices
from repro_accuracy.answering import OUTPUT, key_of
from repro_accuracy.inputs import has_labelled_images
from repro_accuracy.modes import eager

STEPS = 3
FALL = 0.02  # each step is sized to take this share off the loss, which suits any model
MAX_PICTURES = 8  # gradients take much memory
IS_RANDOM = re.compile("Drop|Stochastic|RReLU")
# An input that rounds to the other side of a ReLU's kink changes a gradient by far more than rounding does.
SLACK = {"gradient": 3e-2, "fall of the loss": 3e-2, "output": 3e-3}


def run(model: Any, inputs: List[Any]) -> Dict[str, Any]:
    if has_labelled_images() and len(inputs) == 1:
        inputs = [each[:MAX_PICTURES] for each in inputs]
    learning = [layer for layer in model.inner.modules() if _may_train(layer)]
    for layer in learning:
        layer.training = True
    first, loss = _step(model, inputs)
    found = {key.replace("output", "output in training", 1): each for key, each in first.items()}
    found.update(_state(model.inner))
    losses = [loss]
    for _ in range(STEPS):
        _descend(model, losses[-1])
        losses.append(_step(model, inputs)[1])
    found[key_of("fall of the loss")] = losses[0] - torch.stack(losses[1:])
    for layer in learning:
        layer.training = False
    return {**found, **eager.run(model, inputs)}


reference = run


def _may_train(layer: Any) -> bool:
    """Random masks differ by dtype and device. Larger modules draw them too, as for attention."""
    is_random = IS_RANDOM.search(type(layer).__name__) or getattr(layer, "dropout", None)
    return not is_random and not list(layer.children())


def _step(model: Any, inputs: List[Any]) -> Tuple[Dict[str, Any], Any]:
    model.zero_grad()
    answers = dict(model(*inputs))
    scores = answers[OUTPUT].reshape(-1, answers[OUTPUT].shape[-1])
    targets = numpy.random.RandomState(0).randint(max(2, scores.shape[1]), size=len(scores))
    labels = torch.from_numpy(targets.astype("int64")).to(scores.device)
    if scores.shape[1] == 1:
        loss = (scores[:, 0] - labels.to(scores.dtype)).pow(2).mean()
    else:
        loss = torch.nn.functional.cross_entropy(scores, labels)
    loss.backward()
    devices.end_step(loss)
    return {key: each.detach() for key, each in answers.items()}, loss.detach()


def _state(model: Any) -> Iterator[Tuple[str, Any]]:
    """The buffers in the order of the forward pass, then the gradients in that of the backward pass."""
    layers = list(model.named_modules())
    for name, layer in layers:
        for number, buffer in enumerate(layer.buffers(recurse=False) if layer.training else ()):
            if buffer.is_floating_point():
                yield key_of("buffer", name, number), buffer.clone()
    for name, layer in reversed(layers):
        for number, parameter in enumerate(layer.parameters(recurse=False)):
            if parameter.grad is not None:
                yield key_of("gradient", name, number), parameter.grad.clone()


def _descend(model: Any, loss: Any) -> None:
    parameters = [each for each in model.parameters() if each.grad is not None]
    with torch.no_grad():
        rate = FALL * loss / sum(each.grad.pow(2).sum() for each in parameters)
        for each in parameters:
            each -= rate * each.grad
