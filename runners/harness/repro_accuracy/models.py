"""Loads a model of each kind, with its inputs."""

import contextlib
import importlib
from typing import Any, Callable, Dict, NamedTuple, Optional, Sequence, Tuple

import torch
from repro_accuracy import inputs

PICTURE_SIZE = 224
FINGERPRINTED = 4096  # numbers of each tensor


class Subject(NamedTuple):
    model: Any
    inputs: Sequence[Any]
    names: Tuple[str, ...] = ()  # of the inputs, where they are given as keywords
    classifies: bool = True  # its first output ends in a score for each class
    labels: Optional[Any] = None

    def first(self, count: int) -> "Subject":
        """Of labelled images, which may be many."""
        if self.labels is None:
            return self
        return self._replace(inputs=[each[:count] for each in self.inputs], labels=self.labels[:count])

    def fingerprint(self) -> float:
        """A seed need not give the same weights on two builds, and then their answers cannot be compared."""
        tensors = [each for each in (*self.model.parameters(), *self.inputs) if torch.is_tensor(each)]
        return float(sum(each.detach().reshape(-1)[:FINGERPRINTED].abs().double().sum() for each in tensors))


def from_function(function: Callable[[], Any]) -> Subject:
    made = function()
    if not (isinstance(made, (tuple, list)) and len(made) == 2 and isinstance(made[0], torch.nn.Module)):
        raise TypeError(f"`{function.__name__}` must return a module and a tuple of example inputs")
    model, given = made
    if isinstance(given, dict):
        return Subject(model, list(given.values()), tuple(given))
    return Subject(model, [given] if torch.is_tensor(given) else list(given))


def from_torchvision(name: str) -> Subject:
    """With seeded weights: its trained ones are not on the hub."""
    models = importlib.import_module("torchvision.models")
    if not callable(getattr(models, name, None)):
        raise ValueError(f"torchvision has no model `{name}`")
    size = 299 if name.startswith("inception") else PICTURE_SIZE
    return Subject(getattr(models, name)(), [inputs.pictures(3, size, size)])


def from_pretrained(name: str, library: str) -> Subject:
    return _from_timm(name) if library == "timm" else _from_transformers(name)


def _from_timm(name: str) -> Subject:
    timm = importlib.import_module("timm")
    model = timm.create_model(f"hf-hub:{name}", pretrained=True)
    config, classifies = timm.data.resolve_data_config(model=model), bool(model.num_classes)
    if not (classifies and inputs.has_labelled_images()):
        return Subject(model, [inputs.pictures(*config["input_size"])], classifies=classifies)
    names = model.pretrained_cfg.get("label_names") or []
    subset = timm.data.infer_imagenet_subset(model)
    if subset and not names:
        known = timm.data.ImageNetInfo(subset)
        names = [f"{each},{known.label_name_to_description(each, detailed=False)}" for each in known.label_names()]
    images, labels = inputs.labelled_images(timm.data.create_transform(**config), inputs.classes_named(names))
    return Subject(model, [images], labels=labels)


def _from_transformers(name: str) -> Subject:
    transformers = importlib.import_module("transformers")
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=True)
    config.use_cache = False
    architecture = next(iter(config.architectures or ()), "")
    loader = getattr(transformers, architecture, transformers.AutoModel)
    model = loader.from_pretrained(name, config=config, trust_remote_code=True)
    given, labels = _inputs_for(model), None
    if architecture.endswith("ForImageClassification") and inputs.has_labelled_images():
        processor = transformers.AutoImageProcessor.from_pretrained(name)
        classes = inputs.classes_named([config.id2label[number] for number in range(config.num_labels)])
        given["pixel_values"], labels = inputs.labelled_images(
            lambda image: processor(image, return_tensors="pt")["pixel_values"][0], classes
        )
    has_head = any(word in type(model).__name__ for word in ("For", "Head"))
    return Subject(model, list(given.values()), tuple(given), has_head, labels)


def _inputs_for(model: Any) -> Dict[str, Any]:
    config, main = model.config, model.main_input_name
    if hasattr(config, "text_config") and hasattr(config, "vision_config"):
        return {"input_ids": inputs.tokens(config.text_config.vocab_size), **_pixels(config.vision_config)}
    if main == "input_ids":
        given = {main: inputs.tokens(getattr(config, "encoder", config).vocab_size)}
    elif main == "pixel_values":
        given = _pixels(getattr(config, "encoder", config))
    elif main == "input_values":
        given = {main: inputs.noise(inputs.RECORDINGS, inputs.AUDIO_SAMPLES)}
    elif main == "input_features" and hasattr(config, "num_mel_bins"):
        given = {main: inputs.noise(inputs.RECORDINGS, config.num_mel_bins, 2 * config.max_source_positions) / 2}
    else:
        raise ValueError(f"no `{main}` can be made for this model; write a function that returns it with its inputs")
    vocabulary = getattr(getattr(config, "decoder", config), "vocab_size", None)
    if config.is_encoder_decoder and vocabulary:
        given["decoder_input_ids"] = inputs.tokens(vocabulary, len(given[main])).flip(0)
    return given


def _pixels(config: Any) -> Dict[str, Any]:
    size: Any = _crop_size(config.name_or_path) or getattr(config, "image_size", PICTURE_SIZE)
    height, width = (size, size) if isinstance(size, int) else size
    return {"pixel_values": inputs.pictures(getattr(config, "num_channels", 3), height, width)}


def _crop_size(name: str) -> Optional[Tuple[int, int]]:
    """What its users give it, which may be far less than it was trained on."""
    with contextlib.suppress(OSError, KeyError, TypeError, ValueError):
        settings, _ = importlib.import_module("transformers").ImageProcessingMixin.get_image_processor_dict(name)
        if settings["do_center_crop"]:
            return settings["crop_size"]["height"], settings["crop_size"]["width"]
    return None
