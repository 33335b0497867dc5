"""The device that the modes run on."""

import contextlib
import importlib
import os
from typing import Any, Dict

import torch


def is_xla() -> bool:
    return os.environ.get("REPRO_DEVICE") == "xla"


def under_test() -> Any:
    return _xla().xla_device() if is_xla() else os.environ.get("REPRO_DEVICE", "cpu")


def compiler() -> str:
    return {"xla": "openxla", "tpu": "tpu"}.get(os.environ.get("REPRO_DEVICE", ""), "inductor")


def ask_for_full_precision() -> None:
    """Left alone, GPUs convolve in TF32 and TPUs multiply in bfloat16, and neither is float32."""
    torch.backends.cudnn.allow_tf32 = False
    if is_xla():
        with contextlib.suppress(ImportError):
            importlib.import_module("torch_xla.backends").set_mat_mul_precision("highest")


def end_step(tensor: Any) -> None:
    """XLA would otherwise make one graph of all steps."""
    if tensor.device.type == "xla":
        _xla().mark_step()


def move(model: Any, device: Any) -> Any:
    """Weights that are shared stay so, which on XLA they would not."""
    places = [(layer, name, id(each)) for layer in model.modules() for name, each in layer._parameters.items()]
    model.to(device)
    moved: Dict[int, Any] = {}
    for layer, name, identity in places:
        layer._parameters[name] = moved.setdefault(identity, layer._parameters[name])
    return model


def _xla() -> Any:
    return importlib.import_module("torch_xla.core.xla_model")
