"""A private copy of a model, in one dtype and on one device, that answers with named tensors."""

import copy
from typing import Any, Callable, Dict, List, Optional, Tuple

import torch
from repro_accuracy import devices
from repro_accuracy.models import Subject
from repro_closeness import leaves

Values = Dict[str, Any]  # tensors, under the keys that `key_of` makes
Keep = Callable[[Any], Any]

SAMPLED_NUMBERS = 8192
SEEN: Values = {}  # a global, since a compiler can trace writes to one


def key_of(what: str, layer: str = "", number: int = 0) -> str:
    return f"{what}|{layer}|{number}"


def parts_of(key: str) -> Tuple[str, str]:
    """What it is, and of which layer."""
    what, layer, _ = key.split("|")
    return what, layer


OUTPUT = key_of("output")  # the model's first


def whole(tensor: Any) -> Any:
    return tensor


def sample(tensor: Any) -> Any:
    return tensor.reshape(-1)[:: tensor.numel() // SAMPLED_NUMBERS | 1]  # an odd step visits all channels


class Answering(torch.nn.Module):  # type: ignore[misc]
    def __init__(
        self, subject: Subject, dtype: str, device: Any, keep: Optional[Keep] = None, rounded_to: str = ""
    ) -> None:
        """`keep` adds each layer's output. `rounded_to` keeps the arithmetic exact, and rounds all that is stored."""
        super().__init__()
        self.inner = devices.move(copy.deepcopy(subject.model).eval(), device)
        self.names = subject.names
        self.inputs = [each.to(device) if torch.is_tensor(each) else each for each in subject.inputs]
        for each in filter(None, [rounded_to, dtype]):
            self._cast(getattr(torch, each))
        for name, layer in list(self.inner.named_modules())[1:]:
            if rounded_to:
                layer.register_forward_hook(lambda _, __, output: _rounded(output, getattr(torch, rounded_to)))
            if keep:
                layer.register_forward_hook(lambda _, __, output, name=name: _note(name, output, keep))

    def forward(self, *inputs: Any) -> Values:
        SEEN.clear()
        answer = self.inner(**dict(zip(self.names, inputs))) if self.names else self.inner(*inputs)
        outputs = _floats(answer)
        if not outputs:
            raise TypeError("the model returns no floating-point tensor")
        return {**SEEN, **{key_of("output", "", number): each for number, each in enumerate(outputs)}}

    def _cast(self, dtype: Any) -> None:
        """Layers with running statistics stay in float32, as is customary in half precision."""
        self.inputs = [each.to(dtype) if _is_float(each) else each for each in self.inputs]
        for layer in self.inner.modules():
            is_spared = getattr(layer, "track_running_stats", False) and dtype != torch.float64
            for tensor in filter(_is_float, [*layer.parameters(recurse=False), *layer.buffers(recurse=False)]):
                tensor.data = tensor.data.to(torch.float32 if is_spared else dtype)


def _is_float(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.is_floating_point())


def _floats(value: Any) -> List[Any]:
    """In the order in which they are returned."""
    return [each for each in leaves(list(value.values()) if isinstance(value, dict) else value) if _is_float(each)]


def _note(name: str, output: Any, keep: Keep) -> None:
    for tensor in _floats(output)[:1]:
        SEEN[key_of("output", name, len(SEEN))] = keep(tensor.detach()).clone()  # the next layer may work in place


def _rounded(output: Any, dtype: Any) -> Any:
    return output.to(dtype).to(output.dtype) if _is_float(output) else output
