import pytest

from bot.builds.model import Build
from bot.builds.surroundings import surroundings
from bot.libraries.profile import load_profile
from bot.reading.imports import backends_named, known_distributions
from bot.recipe.model import Hints, Recipe


def around(package, label, script="pass", device="cpu", **hints):
    recipe = Recipe(package=package, script=script, hints=Hints(**{"packages": known_distributions(script), **hints}))
    return surroundings(recipe, load_profile(package), Build(label=label, kind="release"), device, None, reported=False)


def test_jax_gets_its_own_jaxlib_whatever_the_reporter_had():
    environment = around("jax", "0.4.27", pins={"jaxlib": "0.4.23"})
    assert (environment.requires, environment.prefers) == (("jaxlib<=0.4.27",), {})


def test_a_pin_in_step_with_the_reported_version_moves_with_the_package():
    assert around("lib", "2.0", version="1.0", pins={"core": "1.0", "dep": "7"}).prefers == {"dep": "7"}


@pytest.mark.parametrize(
    ("script", "hints", "backend"),
    [
        ("import keras", {}, "jax"),
        ("import keras, numpy", {"pins": {"numpy": "2.0.0"}}, "jax"),
        ("import keras", {"pins": {"torch": "2.5.1"}}, "torch"),
        ("import keras, tensorflow", {"pins": {"jax": "0.4.34"}}, "tensorflow"),
        ("import os, torch\nos.environ['KERAS_BACKEND'] = 'numpy'", {}, "numpy"),
        (
            "import keras",
            {"packages": backends_named("Keras with the PyTorch back end"), "pins": {"jax": "1"}},
            "torch",
        ),
        ("import keras", {"packages": backends_named("keras 3, backend: `TensorFlow`")}, "tensorflow"),
    ],
)
def test_keras_gets_the_back_end_that_the_report_names(script, hints, backend):
    environment = around("keras", "3.7.0", script, **hints)
    assert environment.variables == {"KERAS_BACKEND": backend}
    assert {"numpy": "jax"}.get(backend, backend) in environment.optional


def test_keras_2_has_no_back_ends_to_choose_from():
    assert around("keras", "2.15.0").variables == {}


@pytest.mark.parametrize(
    ("script", "needed"),
    [
        ("AutoModelForCausalLM.from_pretrained(name)", True),
        ("BertModel(config)", True),
        ("tokenizer(text, return_tensors='pt')", True),
        ("AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)", False),
        ("TFAutoModel.from_pretrained(name)", False),
    ],
)
def test_transformers_gets_torch_only_where_the_script_needs_it(script, needed):
    assert ("torch" in around("transformers", "4.40.0", script).optional) == needed
