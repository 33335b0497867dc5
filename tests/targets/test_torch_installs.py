"""torch's own profile, against stand-ins that behave as its packages and indexes do."""

import pytest

from bot.builds.model import Build, Wheel
from bot.builds.pythons import choose_pythons
from bot.builds.surroundings import surroundings
from bot.libraries.profile import load_profile
from bot.oracles.obstacles import caused_by_sandbox
from bot.recipe.model import Recipe
from runners.contract import Package


@pytest.fixture
def install(index, run_probe):
    def install(version, *requires, device="cpu", **more):
        recipe = Recipe(package="torch", script="pass", requires=requires)
        build = Build(label=version, kind="release")
        wanted = surroundings(recipe, load_profile("torch"), build, device, None, reported=False)
        fields = wanted.model_dump(include={"requires", "constraints", "device_packages", "spared"})
        return run_probe("pass", index.add("torch", version), environment=fields | more)

    return install


def test_companions_that_pin_nothing_are_paired_by_their_numbers(index, install):
    index.add("torchaudio", "2.6.0", requires=["torch==2.6.0"], on=1)
    index.add("torchaudio", "2.11.0", on=400)
    for number in (29, 30, 31):
        index.add("torchvision", f"0.{number}.0", requires=["torch>=2.14.0"], on=number)
    index.add("timm", "1.0", requires=["torchvision"])
    assert {each.name: each.version for each in install("2.6.0", "torchaudio").packages}["torchaudio"] == "2.6.0"
    versions = {each.name: each.version for each in install("2.15.0", "torchaudio", "timm").packages}
    assert (versions["torchaudio"], versions["torchvision"]) == ("2.11.0", "0.30.0")


@pytest.mark.parametrize(("version", "package"), [("2.10.0", "torch-xla"), ("2.16.0", "torch-tpu")])
def test_a_version_that_no_package_serves_on_a_tpu_is_said_to_be_so(index, install, version, package):
    index.add("torch-xla", "2.9.0")
    index.add("torch-tpu", "0.2.0", requires=["torch>=2.11.0,<=2.15.0"], on=300)
    assert install(version, device="tpu").reason == f"no release of {package} serves torch {version}"
    assert "torch-tpu" in [each.name for each in install("2.12.0", device="tpu").packages]


def test_an_index_that_refuses_an_absent_name_still_serves_the_others(undated_index, install, monkeypatch):
    respond = undated_index.respond
    monkeypatch.setattr(
        undated_index, "respond", lambda *asked: (403, {}, b"") if (said := respond(*asked))[0] == 404 else said
    )
    undated_index.add("torchvision", "0.21.0+cpu")
    result = install("2.6.0", "torchvision", own_index=undated_index.url, from_own_index=("torchvision", "triton"))
    assert "0.21.0+cpu" in [each.version for each in result.packages]


def release(version, day, minors):
    file = Package(name="torch", version=version)
    return Build(label=version, kind="release", date=day, wheels=[Wheel(file=file, pythons=(each,)) for each in minors])


@pytest.mark.parametrize(
    ("build", "wish", "script", "minor"),
    [
        (release("2.0.1", "2023-05-08", (9, 10, 11)), None, "import torch", 10),
        (release("2.3.0", "2024-04-24", (10, 11, 12)), "3.12", "import torch\ntorch.compile(abs)", 11),
        (release("2.3.0", "2024-04-24", (10, 11, 12)), "3.12", "import torch", 12),
        (release("2.4.0", "2024-07-24", (10, 11, 12)), "3.12", "import torch\ntorch.compile(abs)", 12),
    ],
)
def test_a_build_gets_a_python_that_its_compiler_runs_on(build, wish, script, minor):
    assert choose_pythons([build], wish, script) == [minor]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("RuntimeError Dynamo is not supported on Python 3.12+", "needs_older_python"),
        ("RuntimeError Python 3.11+ not yet supported for torch.compile", "needs_older_python"),
        ("RuntimeError CUDA error: invalid device ordinal", "needs_more_gpus"),
        ("ImportError libtorch_cpu.so: cannot enable executable stack as shared object requires", "needs_older_glibc"),
    ],
)
def test_what_the_machine_lacks_is_never_the_symptom(error, code):
    assert caused_by_sandbox(error, Recipe(script="pass")).code == code
