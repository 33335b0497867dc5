"""Asks torch which device it has, and whether the script used it."""

import importlib
import importlib.util
import sys
from typing import Any, Dict


def serves(device: str) -> bool:
    return importlib.util.find_spec("torch" if device == "cuda" else "torch_xla") is not None


def verify(device: str) -> Dict[str, Any]:
    return _cuda() if device == "cuda" else _xla("TPU" if device == "tpu" else "CPU")


def _cuda() -> Dict[str, Any]:
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        return {"problem": "torch {} sees no GPU, so the script fell back to the CPU".format(torch.__version__)}
    used = torch.cuda.max_memory_allocated() > 0
    seen = "{} (sm_{}{})".format(torch.cuda.get_device_name(0), *torch.cuda.get_device_capability(0))
    try:
        (torch.ones(2, device="cuda") + 1).cpu()
    except RuntimeError as error:
        # Other errors are the script's doing: a failed kernel poisons the context, and that may be the bug.
        if "no kernel image" in str(error) or "invalid device function" in str(error):
            return {"seen": seen, "problem": "torch {} does not support {}".format(torch.__version__, seen)}
    return {"seen": seen, "used": used}


def _xla(expected: str) -> Dict[str, Any]:
    imported = "torch_xla" in sys.modules
    model = importlib.import_module("torch_xla.core.xla_model")
    used = imported and bool(importlib.import_module("torch_xla.debug.metrics").counter_names())
    hardware = model.xla_device_hw(model.xla_device())
    if hardware != expected:
        return {"seen": hardware, "problem": "torch_xla runs on {}, not on {}".format(hardware, expected)}
    return {"seen": "XLA on " + hardware, "used": used}
