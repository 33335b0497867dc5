"""The only imports that are ever turned into installs. Anyone can register any other name on PyPI."""

import ast

from bot.recipe.code import parse, undefined_names

RENAMED = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
}
SAME_NAME = """
    accelerate attrs click dask datasets diffusers einops expecttest flask flax h5py hypothesis jax jinja2 joblib
    keras lightgbm lightning lxml matplotlib mpmath networkx numba numpy onnx onnxruntime onnxscript openpyxl optax
    packaging pandas polars psutil pyarrow pydantic pyparsing pytest pytorch_lightning pytz requests rich
    safetensors scipy seaborn shapely sqlalchemy statsmodels sympy tensorflow timm tokenizers torch torch_xla
    torchaudio torchmetrics torchvision tqdm transformers triton typing_extensions xarray xgboost
"""
DISTRIBUTIONS = RENAMED | {name: name.replace("_", "-") for name in SAME_NAME.split()}
# Snippets in reports leave these out as understood.
CUSTOMARY = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "nx": "import networkx as nx",
    "torch": "import torch",
    "nn": "import torch.nn as nn",
    "F": "import torch.nn.functional as F",
}


def imported_modules(script: str) -> list[str]:
    """Those that the script cannot do without: not under an `if` or a `try`."""
    modules = []
    pending: list[ast.AST] = [*(tree.body if (tree := parse(script)) else [])]
    for node in pending:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.With | ast.For) or (
            isinstance(node, ast.If) and "__main__" in ast.dump(node.test)
        ):
            pending += node.body
    return list(dict.fromkeys(module.split(".")[0] for module in modules))


def known_distributions(script: str) -> list[str]:
    return [DISTRIBUTIONS[module] for module in imported_modules(script) if module in DISTRIBUTIONS]


def missing_customary_imports(script: str) -> list[str]:
    if "import *" in script:
        return []
    missing = undefined_names(script)
    return [line for name, line in CUSTOMARY.items() if name in missing and f"{name}." in script]
