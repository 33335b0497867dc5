"""Verifies, from inside the probe, that the device is real, works with this build, and was used."""

import ctypes
from typing import Any, Dict

import repro_jax
import repro_torch.devices

ADAPTERS = (repro_torch.devices, repro_jax)  # the first that serves a device speaks for it


def verify(device: str, after_script: bool) -> Dict[str, Any]:
    try:
        found = _ask(device)
    except Exception as error:
        found = {"problem": "{} does not work with this build: {}: {}".format(device, type(error).__name__, error)}
    if not after_script:
        found.pop("used", None)
    return dict(found, event="device")


def _ask(device: str) -> Dict[str, Any]:
    for adapter in ADAPTERS:
        if adapter.serves(device):
            return dict(adapter.verify(device))
    if device != "cuda":
        raise ImportError("it has no library that runs on XLA")
    return _cuda_driver()


def _cuda_driver() -> Dict[str, Any]:
    driver = ctypes.CDLL("libcuda.so.1")
    name = ctypes.create_string_buffer(100)
    if driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        return {"problem": "the CUDA driver sees no GPU"}
    return {"seen": name.value.decode()}
