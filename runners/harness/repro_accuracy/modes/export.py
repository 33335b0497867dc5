"""Through `torch.export`."""

from typing import Any, Dict, List

import torch
from repro_accuracy.modes import eager


def run(model: Any, inputs: List[Any]) -> Dict[str, Any]:
    with torch.no_grad():
        exported = torch.export.export(model, tuple(inputs))
    return dict(eager.run(exported.module(), inputs))
