"""torch's tensors as plain values, their gradients, and the same computation in float64."""

import sys
from typing import Any, Dict, List, Optional, Tuple

from repro_closeness import Value, leaves, plain

torch: Any = sys.modules["torch"]
MAX_ELEMENTS = 20_000_000
SHOWN_ELEMENTS = 12


def read(result: Any) -> List[Value]:
    return [_tensor(each) if isinstance(each, torch.Tensor) else plain(each) for each in leaves(result)]


def _tensor(tensor: Any) -> Value:
    if tensor.is_nested:
        tensor = torch.cat([each.flatten() for each in tensor.unbind()])
    dtype, shape = str(tensor.dtype).replace("torch.", ""), tuple(map(int, tensor.shape))
    dense = tensor.layout == torch.strided
    # The stride of a dimension of one means nothing.
    strides = tuple(step for step, size in zip(tensor.stride(), shape) if size > 1) if dense else None
    try:
        own = (tensor if dense else tensor.to_dense()).detach().cpu().resolve_conj().resolve_neg()
        if own.numel() > MAX_ELEMENTS:
            own = own.flatten()[:: own.numel() // MAX_ELEMENTS + 1]
        data = (own.double() if own.is_floating_point() else own).numpy().copy()
    except Exception:  # it is meta, fake or quantized
        return Value("a tensor", None, dtype, shape, strides)
    text = repr(own) if own.numel() <= SHOWN_ELEMENTS else "a tensor of shape {}".format(list(shape))
    return Value(" ".join(text.split()), data, dtype, shape, strides)


def gradients(result: Any, tensors: List[Any]) -> List[Any]:
    """Of a sum with uneven weights, in which errors do not cancel."""
    outputs = [each for each in leaves(result) if isinstance(each, torch.Tensor) and each.requires_grad]
    outputs = [each for each in outputs if not each.is_nested and each.layout == torch.strided]
    inputs = [each for each in tensors if each.requires_grad and each.is_leaf]
    if not outputs or not inputs:
        return []
    weights = [(torch.arange(each.numel()) % 7 / 4 + 1).reshape(each.shape).to(each) for each in outputs]
    found = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
    return [torch.zeros_like(tensor) if each is None else each for each, tensor in zip(found, inputs)]


def promised_shapes(program: Any) -> List[Optional[Tuple[int, ...]]]:
    """Of an exported program's results, as its fake tensors have them. None for one that is dynamic."""
    fakes = {node.name: node.meta.get("val") for node in program.graph.nodes}
    shapes = [getattr(fakes.get(name), "shape", None) for name in program.graph_signature.user_outputs]
    is_flat = "dict" not in str(program.call_spec.out_spec).lower()  # or they are in another order
    return [tuple(each) if is_flat and each and all(type(size) is int for size in each) else None for each in shapes]


def random_state() -> List[Any]:
    return [torch.get_rng_state(), *(torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else ())]


def set_random_state(states: List[Any]) -> None:
    torch.set_rng_state(states[0])
    if states[1:]:
        torch.cuda.set_rng_state_all(states[1:])


def in_float64() -> Any:
    """Each tensor is replaced by one twin in float64, wherever it comes from: an argument, a module or a global."""
    twins: Dict[int, Tuple[Any, Any]] = {}

    def twin(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(twin, value))
        narrow = isinstance(value, torch.Tensor) and value.is_floating_point() and value.dtype != torch.float64
        if narrow and id(value) not in twins:
            twins[id(value)] = value, value.double()  # the first keeps its id from being used again
        return twins[id(value)][1] if narrow else value

    def run(self: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") == "__get__" and function.__self__.__name__ in ("is_leaf", "grad"):
            return function(*args)
        return function(*twin(args), **{name: twin(each) for name, each in (kwargs or {}).items()})

    return type("InFloat64", (torch.overrides.TorchFunctionMode,), {"__torch_function__": run})()
