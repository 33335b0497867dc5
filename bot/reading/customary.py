"""The imports that reporters leave out as understood."""

import re
import sys

from packaging.utils import canonicalize_name

from bot.reading.imports import DISTRIBUTIONS
from bot.recipe.code import undefined_names

ALIASES = {
    "np": "numpy",
    "pd": "pandas",
    "pl": "polars",
    "pa": "pyarrow",
    "nx": "networkx",
    "xr": "xarray",
    "da": "dask.array",
    "dd": "dask.dataframe",
    "mpl": "matplotlib",
    "plt": "matplotlib.pyplot",
    "sns": "seaborn",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "optim": "torch.optim",
    "jnp": "jax.numpy",
    "lax": "jax.lax",
    "tf": "tensorflow",
    "xgb": "xgboost",
    "lgb": "lightgbm",
    "sa": "sqlalchemy",
}
# Under these packages the alias means something else.
OWN_ALIASES = {
    "sympy": {"sp": "sympy", "sy": "sympy", "sym": "sympy", "sm": "sympy", "F": ""},
    "scipy": {"sp": "scipy"},
    "statsmodels": {"sm": "statsmodels.api", "smf": "statsmodels.formula.api"},
    "pytorch-lightning": {"pl": "pytorch_lightning"},
    "lightning": {"pl": "lightning.pytorch", "L": "lightning"},
    "flax": {"nn": "flax.linen"},
}
# As often a name from the package under test, which the build itself is asked for first.
AMBIGUOUS = {"array", "code", "random", "signal", "stat", "test", "token", "trace", "types", "io", "datasets", "parser"}


def module_of(package: str) -> str:
    name = canonicalize_name(package)
    return next((module for module, each in DISTRIBUTIONS.items() if each == name), name.replace("-", "_"))


def missing_imports(script: str, package: str | None) -> list[str]:
    """For names that are used as modules and never defined. The package's other names are looked up in its build."""
    aliases = ALIASES | OWN_ALIASES.get(canonicalize_name(package or ""), {})
    modules = {*DISTRIBUTIONS, *sys.stdlib_module_names} - AMBIGUOUS | {module_of(package or "")}
    dotted = dict.fromkeys(re.findall(r"(?<![\w.])(\w+)\.(?=[A-Za-z_])", script))
    missing = undefined_names(script)
    return [
        f"import {aliases[name]} as {name}" if aliases.get(name) else f"import {name}"
        for name in dotted
        if name in missing and (aliases.get(name) or name in modules)
    ]
