"""Inputs that fit a model, and are the same on every build."""

import importlib
import itertools
import os
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Tuple

import numpy
import torch

SAMPLES, RECORDINGS, TOKENS, AUDIO_SAMPLES = 4, 2, 16, 16000
MAX_IMAGES = 100
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
GRAIN = 16  # pixels


def noise(*shape: int) -> Any:
    return torch.from_numpy(numpy.random.RandomState(0).standard_normal(shape).astype("float32"))


def tokens(vocabulary: int, samples: int = SAMPLES) -> Any:
    """From the middle of the vocabulary, since both of its ends hold special tokens."""
    ids = numpy.random.RandomState(0).randint(vocabulary // 8, vocabulary // 2, (samples, TOKENS))
    return torch.from_numpy(ids.astype("int64"))


def pictures(channels: int, height: int, width: int) -> Any:
    """Patches of colour under fine noise: pure noise would give every picture the same answer."""
    patches = noise(SAMPLES, channels, -(-height // GRAIN), -(-width // GRAIN)).numpy()
    coarse = torch.from_numpy(patches.repeat(GRAIN, 2).repeat(GRAIN, 3)[..., :height, :width].copy())
    return coarse + noise(SAMPLES, channels, height, width) / 4


def has_labelled_images() -> bool:
    return "REPRO_DATA_IMAGES" in os.environ


def labelled_images(prepare: Callable[[Any], Any], classes: Dict[str, int]) -> Tuple[Any, Optional[Any]]:
    """Each folder holds one class, and is named by its number or by a name in `classes`. They take turns."""
    folders = sorted(each for each in Path(os.environ["REPRO_DATA_IMAGES"]).iterdir() if each.is_dir())
    turns = itertools.chain.from_iterable(itertools.zip_longest(*map(_images_in, folders)))
    files = list(filter(None, turns))[:MAX_IMAGES]
    if not files:
        raise ValueError("`images` must hold a folder of pictures for each class")
    names = [file.parent.name for file in files]
    unknown = [name for name in names if not name.isdigit() and name.lower() not in classes]
    if unknown:
        raise ValueError(f"the model has no class `{unknown[0]}`; name that folder of `images` by its class's number")
    labels = [classes.get(name.lower()) if not name.isdigit() else int(name) for name in names]
    image = importlib.import_module("PIL.Image")
    return torch.stack([prepare(image.open(file).convert("RGB")) for file in files]), torch.tensor(labels)


def classes_named(names: List[str]) -> Dict[str, int]:
    """A class may have several names, with commas between."""
    return {each.strip().lower(): number for number, name in enumerate(names) for each in name.split(",")}


def _images_in(folder: Path) -> List[Path]:
    return sorted(
        each for each in folder.iterdir() if each.suffix.lower() in IMAGE_SUFFIXES and not each.name.startswith(".")
    )
