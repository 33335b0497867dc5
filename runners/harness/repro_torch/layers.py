"""Traces a torch model layer by layer, on the reference's weights and inputs.

Seeds do not give equal weights across versions and devices. So the first probe saves what its model held at
its first call in training mode and in evaluation mode, and the second loads that before it traces.
"""

import importlib
import os
import sys
from typing import Any, Callable, Dict, Iterator, List, Set, Tuple

import repro_arrays

torch = importlib.import_module("torch")


def attach(model: Any) -> None:
    forward = model.forward
    traced: Set[str] = set()

    def traced_forward(*args: Any, **kwargs: Any) -> Any:
        mode = "train" if model.training else "eval"
        if mode not in traced:
            traced.add(mode)
            _trace(model, forward, mode, args, kwargs)
        if len(traced) == 2:  # the rest of the training would add nothing
            sys.exit(0)
        return forward(*args, **kwargs)

    model.forward = traced_forward


def _trace(model: Any, forward: Callable[..., Any], mode: str, args: Any, kwargs: Any) -> None:
    state = dict(list(model.named_parameters()) + list(model.named_buffers()))
    own = {name: tensor.detach().clone() for name, tensor in state.items()}
    args, kwargs = _map_tensors((args, kwargs), lambda tensor: tensor.detach().clone())
    inputs = {"input {}".format(number): tensor for number, tensor in enumerate(_tensors((args, kwargs)))}
    _share(mode, dict(state, **inputs))

    def write(what: str, name: str, module: Any, tensor: Any) -> None:
        repro_arrays.write(what, name or "the model", tensor, mode=mode, module=type(module).__name__)

    ran: List[Tuple[str, Any]] = []

    def after(name: str, module: Any, output: Any) -> None:
        ran.append((name, module))
        for tensor in _tensors(output):
            write("output", name, module, tensor)
        for buffer, tensor in module._buffers.items():
            if tensor is not None and tensor.is_floating_point():
                write("buffer " + buffer, name, module, tensor)

    hooks = [
        module.register_forward_hook(lambda module, _, output, name=name: after(name, module, output))
        for name, module in model.named_modules()
        if module is not model
    ]
    # Random masks differ between devices whatever the seed.
    dropouts = [module for module in model.modules() if "Dropout" in type(module).__name__ and module.training]
    for module in dropouts:
        module.training = False
    with torch.set_grad_enabled(mode == "train"):  # torch_xla aborts on BatchNorm's gradient in evaluation mode
        output = forward(*args, **kwargs)
        after("", model, output)
        for hook in hooks:
            hook.remove()
        for name, module, parameter, gradient in _gradients(output, ran) if mode == "train" else ():
            write("gradient of " + parameter, name, module, gradient)
    for module in dropouts:
        module.training = True
    for name, tensor in state.items():
        tensor.data.copy_(own[name])


def _share(mode: str, tensors: Dict[str, Any]) -> None:
    """Saves the tensors, or overwrites them with the reference's."""
    if "REPRO_REFERENCE" not in os.environ:
        for name, tensor in tensors.items():
            repro_arrays.write("state", name, tensor, mode=mode)
        return
    for header, values in repro_arrays.read(os.environ["REPRO_REFERENCE"]):
        target = tensors.get(header["name"]) if (header["kind"], header.get("mode")) == ("state", mode) else None
        if target is not None and list(target.shape) == header["shape"]:
            target.data.copy_(torch.tensor(values, dtype=torch.float64).reshape(header["shape"]).to(target.dtype))


def _gradients(output: Any, ran: List[Tuple[str, Any]]) -> Iterator[Tuple[str, Any, str, Any]]:
    """In the order of the backward pass. The loss is a fixed pattern: a plain sum cancels out in BatchNorm."""
    outputs = [tensor for tensor in _tensors(output) if tensor.requires_grad]
    owners = [
        (name, module, parameter, tensor)
        for name, module in reversed(ran)
        for parameter, tensor in module._parameters.items()
        if tensor is not None and tensor.requires_grad
    ]
    if not outputs or not owners:
        return
    upstream = [
        torch.arange(tensor.numel(), dtype=torch.float64).sin().reshape(tensor.shape).to(tensor.dtype).to(tensor.device)
        for tensor in outputs
    ]
    gradients = torch.autograd.grad(outputs, [owner[3] for owner in owners], upstream, allow_unused=True)
    for (name, module, parameter, _), gradient in zip(owners, gradients):
        if gradient is not None:
            yield name, module, parameter, gradient.to_dense() if gradient.is_sparse else gradient


def _map_tensors(value: Any, change: Callable[[Any], Any]) -> Any:
    if torch.is_tensor(value):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(_map_tensors(item, change) for item in value)
    if isinstance(value, dict):
        return {key: _map_tensors(item, change) for key, item in value.items()}
    return value


def _tensors(value: Any) -> List[Any]:
    found: List[Any] = []
    _map_tensors(value, found.append)
    return found
