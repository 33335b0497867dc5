"""The values of an accuracy suite's fields, as people type them."""

import functools
import pkgutil
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bot.recipe import values
from bot.recipe.errors import suggestion
from runners.contract import HUB_NAME

EAGER = "eager"
USUAL_MODES = (EAGER, "compile", "bf16", "batch")
OTHER_NAMES = {"compiled": "compile", "bfloat16": "bf16", "float16": "fp16", "half": "fp16", "training": "train"}
MAX_CELLS = 256  # of one build: models x modes x devices
MAX_BUILDS = 8
HUB_ADDRESS = re.compile(r"^(https?://)?(huggingface\.co|hf\.co)/|/(tree/main/?)?$")
TIMM_PREFIX = re.compile(r"^hf[-_]hub:")


@dataclass(frozen=True)
class ModelSource:
    library: Literal["timm", "transformers", "torchvision", "file"]
    name: str  # on the hub, in torchvision, or of the function
    file: str = ""


def source_of(model: str) -> ModelSource:
    place, _, name = model.rpartition(":")
    if place.endswith(".py") and name.isidentifier():
        return ModelSource("file", name, place)
    if place.lower() == "torchvision" and name.isidentifier():
        return ModelSource("torchvision", name.lower())
    name = HUB_ADDRESS.sub("", TIMM_PREFIX.sub("", model))
    if name.endswith(".py") or not re.fullmatch(HUB_NAME, name, re.ASCII):
        raise ValueError(f"`{model}` is not a hub id, `torchvision:NAME` or `FILE.py:FUNCTION`")
    return ModelSource("timm" if name.startswith("timm/") or TIMM_PREFIX.match(model) else "transformers", name)


@functools.cache
def all_modes() -> tuple[str, ...]:
    folder = files("runners.harness") / "repro_accuracy" / "modes"
    return tuple(each.name for each in pkgutil.iter_modules([str(folder)]))


def cell_name(model: str, mode: str, device: str) -> str:
    """As `known_failures` has it."""
    return f"{model} {mode} {device}"


def is_listed(known_failures: tuple[str, ...], model: str, mode: str, device: str) -> bool:
    names = (model, f"{model} {mode}", f"{model} {device}", cell_name(model, mode, device))
    return any(name in known_failures for name in names)


def _models(value: Any) -> Any:
    """In a list, a space may be part of a file's path."""
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return [part.strip() for each in value for part in each.split(",") if part.strip()]
    return values.words(value)


def _model(text: str) -> str:
    source_of(text)
    return text


def _mode(word: str) -> str:
    name = OTHER_NAMES.get(word.lower(), word.lower())
    if name not in all_modes():
        raise ValueError(f"`{word}` is not one of {', '.join(all_modes())}.{suggestion(name, all_modes())}")
    return name


def _modes(value: Any) -> Any:
    words = values.words(value)
    return [EAGER, *all_modes()] if words == ["all"] else words


def _known_failure(text: str) -> str:
    """A model, then a mode, a device or both."""
    model, narrowing = re.fullmatch(r"(.*\.py:\S*|\S*)(.*)", text.strip(), re.DOTALL).groups()  # type: ignore[union-attr]
    words = narrowing.split()
    devices = [values.device(word) for word in words if word.lower() in values.DEVICE_NAMES]
    modes = [_mode(word) for word in words if word.lower() not in values.DEVICE_NAMES]
    if len(modes) > 1 or len(devices) > 1:
        raise ValueError(f"`{text}` names several modes or devices; give each a line of its own")
    return " ".join([_model(model), *modes, *devices])


Models = Annotated[
    tuple[Annotated[str, Field(max_length=200), AfterValidator(_model)], ...],
    BeforeValidator(_models),
    AfterValidator(values.unique),
]
Modes = Annotated[
    tuple[Annotated[str, AfterValidator(_mode)], ...], BeforeValidator(_modes), AfterValidator(values.unique)
]
KnownFailures = Annotated[
    tuple[Annotated[str, Field(max_length=300), AfterValidator(_known_failure)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
