"""Through `torch.compile`, with the device's usual back end."""

from typing import Any, Dict, List

import torch
from repro_accuracy import devices
from repro_accuracy.modes import eager


def run(model: Any, inputs: List[Any]) -> Dict[str, Any]:
    return dict(eager.run(torch.compile(model, backend=devices.compiler()), inputs))
