"""Asks torch which device it has, and whether the script used it."""

import importlib
import importlib.util
import sys
from typing import Any, Dict


def serves(device: str) -> bool:
    return _has("torch") if device == "cuda" else _has("torch_xla") or (device == "tpu" and _has("torch_tpu"))


def verify(device: str) -> Dict[str, Any]:
    if device == "cuda":
        return _cuda()
    return _tpu() if device == "tpu" and _has("torch_tpu") else _xla("TPU" if device == "tpu" else "CPU")


def _has(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _tpu() -> Dict[str, Any]:
    """torch loads torch-tpu by itself, and has the module `tpu` only if that has found a chip."""
    tpu = getattr(importlib.import_module("torch"), "tpu", None)
    used = bool(tpu and tpu.is_initialized())
    if not tpu or not tpu.is_available():
        return {"problem": "torch-tpu sees no TPU"}
    return {"seen": "TPU, through torch-tpu", "used": used}


def _cuda() -> Dict[str, Any]:
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        return {"problem": "torch {} sees no GPU, so the script fell back to the CPU".format(torch.__version__)}
    used = torch.cuda.max_memory_allocated() > 0 or any(
        map(torch.cuda.max_memory_allocated, range(1, torch.cuda.device_count()))
    )
    seen = "{} (sm_{}{})".format(torch.cuda.get_device_name(0), *torch.cuda.get_device_capability(0))
    try:
        (torch.ones(2, device="cuda") + 1).cpu()
    except RuntimeError as error:
        # Other errors are the script's doing: a failed kernel poisons the context, and that may be the bug.
        if "no kernel image" in str(error) or "invalid device function" in str(error):
            return {"seen": seen, "problem": "torch {} does not support {}".format(torch.__version__, seen)}
    return {"seen": seen, "used": used, "cuda": getattr(getattr(torch, "version", None), "cuda", None)}


def _xla(expected: str) -> Dict[str, Any]:
    imported = "torch_xla" in sys.modules
    model = importlib.import_module("torch_xla.core.xla_model")
    used = imported and bool(importlib.import_module("torch_xla.debug.metrics").counter_names())
    hardware = model.xla_device_hw(model.xla_device())
    if hardware != expected:
        return {"seen": hardware, "problem": "torch_xla runs on {}, not on {}".format(hardware, expected)}
    return {"seen": "XLA on " + hardware, "used": used}
