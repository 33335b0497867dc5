import pytest
import yaml

from bot.builds.model import Build
from bot.builds.surroundings import surroundings
from bot.libraries import profile
from bot.reading.reader import Draft, assemble, read_markdown


@pytest.mark.parametrize("file", sorted(profile.FOLDER.glob("*.yaml")), ids=lambda file: file.stem)
def test_no_profile_has_a_misspelt_field(file):
    assert yaml.safe_load(file.read_text()).keys() <= profile.Profile.model_fields.keys()


def environment(package, script):
    recipe = assemble(Draft({"package": package, "script": script}))
    build = Build(label="1.0", kind="release")
    return surroundings(recipe, profile.load_profile(package), build, "cpu", None, reported=False)


def test_an_imported_library_gets_what_it_needs_though_another_is_under_test():
    assert "torch" in environment("peft", "from transformers import AutoModel\nAutoModel.from_config(c)").optional
    assert environment("tensorflow", "import keras").variables == {"KERAS_BACKEND": "tensorflow"}


@pytest.mark.parametrize(
    ("package", "script", "added"),
    [
        ("optax", "import flax\nnn.Dense(2)", "import flax.linen as nn"),
        ("optax", "nn.Linear(2, 2)", "import torch.nn as nn"),
        ("torch", "import sympy\nF.relu(1)", "import torch.nn.functional as F"),
        ("sympy", "import sympy\nF.diff()", "import sympy"),
    ],
)
def test_a_customary_name_means_what_the_scripts_own_libraries_mean_by_it(package, script, added):
    recipe = assemble(read_markdown(f"```python\n{script}\n```"), overrides={"package": package})
    assert recipe.script.split("\n")[0] == added
