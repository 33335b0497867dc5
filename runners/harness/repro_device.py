"""Verifies, from inside the probe, that the device is real, works with this build, and was used."""

import ctypes
import importlib
import importlib.util
import sys
from typing import Any, Dict


def verify(device: str, after_script: bool) -> Dict[str, Any]:
    try:
        found = _cuda() if device == "cuda" else _xla("TPU" if device == "tpu" else "CPU")
    except Exception as error:
        found = {"problem": "{} does not work with this build: {}: {}".format(device, type(error).__name__, error)}
    if not after_script:
        found.pop("used", None)
    return dict(found, event="device")


def _cuda() -> Dict[str, Any]:
    if importlib.util.find_spec("torch") is None:
        return _jax("gpu") if "jax" in sys.modules else _cuda_driver()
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


def _cuda_driver() -> Dict[str, Any]:
    driver = ctypes.CDLL("libcuda.so.1")
    name = ctypes.create_string_buffer(100)
    if driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        return {"problem": "the CUDA driver sees no GPU"}
    return {"seen": name.value.decode()}


def _jax(platform: str) -> Dict[str, Any]:
    device = sys.modules["jax"].devices()[0]
    if device.platform != platform:
        return {"problem": "jax fell back to {}".format(device.platform)}
    return {"seen": device.device_kind}


def _xla(expected: str) -> Dict[str, Any]:
    if "jax" in sys.modules and importlib.util.find_spec("torch_xla") is None:
        return _jax(expected.lower())
    imported = "torch_xla" in sys.modules
    model = importlib.import_module("torch_xla.core.xla_model")
    used = imported and bool(importlib.import_module("torch_xla.debug.metrics").counter_names())
    hardware = model.xla_device_hw(model.xla_device())
    if hardware != expected:
        return {"seen": hardware, "problem": "torch_xla runs on {}, not on {}".format(hardware, expected)}
    return {"seen": "XLA on " + hardware, "used": used}
