"""Short expressions that could stand in for the values which a failing script holds."""

import ast
import sys
from typing import Any, Dict, List

MAX_CHARS = 60
MAX_NAMES = 20
MAX_WRITTEN_OUT = 6  # elements


def of(variables: Dict[str, Any]) -> Dict[str, List[str]]:
    found = {}
    for name, value in list(variables.items()):
        try:
            texts = [] if name.startswith("_") else _arrays(value, variables) or _plain(value)
        except Exception:
            continue
        if texts:
            found[name] = [text for text in texts if len(text) <= MAX_CHARS]
    return dict(list(found.items())[-MAX_NAMES:])


def _plain(value: Any) -> List[str]:
    small = type(value) in (bool, int, float) or (type(value) in (str, list, tuple, dict) and len(value) <= MAX_CHARS)
    return [repr(value)] if small and ast.literal_eval(repr(value)) == value else []


def _arrays(value: Any, variables: Dict[str, Any]) -> List[str]:
    """Of the same shape and type. Constant ones come first, since they behave alike on every run."""
    for module, kind, written_out, random in (
        ("torch", "Tensor", "tensor", "rand"),
        ("numpy", "ndarray", "array", "random.rand"),
    ):
        library: Any = sys.modules.get(module)
        alias = next((name for name, each in variables.items() if library and each is library), None)
        if not alias or type(value) is not getattr(library, kind):
            continue
        dtype, shape = str(value.dtype).rpartition(".")[2], tuple(value.shape)
        usual = dtype == ("float32" if module == "torch" else "float64")
        options = "" if usual else ", dtype={}.{}".format(alias, dtype)
        if getattr(value, "is_cuda", False):
            options += ", device='cuda'"
        sizes = ", ".join(map(str, shape))
        texts = ["ones({}{})".format(sizes if module == "torch" and shape else shape, options)]
        if len(value.reshape(-1)) <= MAX_WRITTEN_OUT:
            texts.append("{}({}{})".format(written_out, value.tolist(), options))
        if usual and shape:
            texts.append("{}({}{})".format(random, sizes, options))
        return ["{}.{}".format(alias, text) for text in texts]
    return []
