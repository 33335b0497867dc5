"""All that the harness knows of jax."""

import sys
from typing import Any, Dict

PLATFORMS = {"cuda": "gpu", "tpu": "tpu", "xla-cpu": "cpu"}


def serves(device: str) -> bool:
    return "jax" in sys.modules


def verify(device: str) -> Dict[str, Any]:
    found = sys.modules["jax"].devices()[0]
    if found.platform != PLATFORMS[device]:
        return {"problem": "jax fell back to {}".format(found.platform)}
    return {"seen": found.device_kind}
