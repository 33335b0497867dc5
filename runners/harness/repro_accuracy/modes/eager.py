"""The model as it stands."""

from typing import Any, Dict, List

import torch


def run(model: Any, inputs: List[Any]) -> Dict[str, Any]:
    with torch.no_grad():
        return dict(model(*inputs))
