"""The choice of wheels, against published facts about cards, drivers and releases. No hardware is involved."""

import pytest

from bot.builds.model import Build, Wheel
from bot.libraries.profile import load_profile
from bot.model.evidence import Evidence
from bot.model.lookups import Offer, Runners
from bot.model.target import Candidate, Target
from bot.model.task import Task
from bot.recipe.model import Hints, Recipe
from bot.targets.requirements import environment_of, why_unbuildable
from runners.contract import Package
from runners.errors import Unavailable
from runners.sandbox.accelerators import Accelerator
from runners.sandbox.devices import Hardware

CARDS = {"K80": "3.7", "M60": "5.2", "P100": "6.0", "V100": "7.0", "T4": "7.5", "A100": "8.0", "L4": "8.9"}
CARDS |= {"H100": "9.0", "B200": "10.0", "RTX 5090": "12.0"}
FLAVOURS = {
    "1.12.1": ("cu102", "cu113", "cu116"),
    "2.1.2": ("cu118", "cu121"),
    "2.6.0": ("cu118", "cu124", "cu126"),
    "2.9.0": ("cu126", "cu128", "cu130"),
    "2.11.0": ("cu126", "cu128", "cu130"),
    "2.15.0": ("cu130", "cu132"),
}


def environment(version, device, driver=None, *, flavours=(), package="torch", **hints):
    wheels = [
        Wheel(
            file=Package(name=package, version=f"{version}+{flavour}" if flavour else version),
            pythons=(10,),
            flavour=flavour,
            index=flavour and f"https://wheels.example/{flavour}",
        )
        for flavour in (None, "cpu", *flavours)
    ]
    recipe = Recipe(package=package, script="pass", devices=(device,), hints=Hints(**hints))
    answers = {Runners(device=device).key: Offer(offered=True, cuda_driver=driver)}
    evidence = Evidence(Task(recipe=recipe, profile=load_profile(package)), answers=answers)
    candidate = Candidate(Target(version, device), Build(label=version, kind="release", wheels=wheels), "3.10")
    return None if why_unbuildable(evidence, candidate) else environment_of(evidence, candidate).value


def chosen(wanted, card):
    hardware = Hardware({"cuda": [Accelerator("0", card, (), {}, capability=CARDS[card])]})
    try:
        return wanted and (hardware.choose_flavour(wanted, or_any=False).wheel.version.partition("+")[2] or "PyPI")
    except Unavailable:
        return None


@pytest.mark.parametrize(
    ("card", "driver", "version", "wheel"),
    [
        ("K80", "11.4", "1.12.1", "cu113"),
        ("K80", "11.4", "2.1.2", None),
        ("M60", "12.4", "2.9.0", "cu126"),
        ("P100", "13.0", "2.9.0", "cu126"),
        ("V100", "13.0", "2.11.0", "cu126"),
        ("V100", "13.0", "2.15.0", None),
        ("T4", "10.2", "1.12.1", "PyPI"),
        ("T4", "11.8", "2.6.0", "cu118"),
        ("T4", "12.4", "2.6.0", "PyPI"),
        ("A100", "12.2", "1.12.1", "cu116"),
        ("A100", "12.8", "2.11.0", "cu128"),
        ("L4", "12.8", "2.15.0", None),
        ("H100", "12.4", "1.12.1", None),
        ("H100", "13.0", "2.11.0", "PyPI"),
        ("H100", "13.0", "2.15.0", "cu130"),
        ("B200", "12.8", "2.6.0", None),
        ("B200", "12.8", "2.11.0", "cu128"),
        ("RTX 5090", "13.0", "2.9.0", "cu130"),
    ],
)
def test_the_wheel_fits_the_card_and_the_driver(card, driver, version, wheel):
    assert chosen(environment(version, "cuda", driver, flavours=FLAVOURS[version]), card) == wheel


@pytest.mark.parametrize(("card", "wheel"), [("H100", "cu126"), ("B200", "cu130")])
def test_the_reporters_cuda_comes_first_where_it_fits(card, wheel):
    pins = {"nvidia-cuda-runtime-cu12": "12.6.77"}
    assert chosen(environment("2.9.0", "cuda", "13.0", flavours=FLAVOURS["2.9.0"], pins=pins), card) == wheel


def test_a_cpu_wheel_takes_only_its_companions_from_its_index():
    wanted = environment("2.2.0", "cpu", packages=("timm",))
    assert (wanted.wheel.version, wanted.own_index) == ("2.2.0+cpu", "https://wheels.example/cpu")
    assert "torchvision" in wanted.from_own_index
    assert wanted.own_index not in wanted.indexes


@pytest.mark.parametrize("package", ["torch", "torch-xla"])
@pytest.mark.parametrize(
    ("version", "linked"), [("2.3.0", True), ("2.5.1", True), ("2.6.1", True), ("2.7.0", False), ("2.9.0", False)]
)
def test_a_tpu_release_gets_its_pair_and_the_page_that_has_its_libtpu(package, version, linked):
    wanted = environment(version, "tpu", package=package)
    assert f"{'torch-xla[tpu]' if package == 'torch' else 'torch'}=={version[:3]}.*" in wanted.requires
    assert any("libtpu-releases" in page for page in wanted.links) == linked


@pytest.mark.parametrize(("version", "flavour"), [("2.14.0", "cu130"), ("2.15.0", "cu132")])
def test_the_flavour_of_pypis_own_wheel_is_known(version, flavour):
    assert [each.cuda for each in environment(version, "cuda", "13.2").flavours] == [flavour]


def test_the_wheels_for_arm_have_no_kernels_for_older_cards(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    wanted = environment("2.9.0", "cuda", "13.0", flavours=FLAVOURS["2.9.0"])
    assert (chosen(wanted, "T4"), chosen(wanted, "H100")) == (None, "cu130")


def test_a_current_torch_gets_torch_tpu():
    assert environment("2.14.0", "tpu").requires == ("torch-tpu>=0.2",)


@pytest.mark.parametrize(("device", "plug_in"), [("cuda", "jax[cuda12]"), ("tpu", "jax[tpu]")])
def test_jax_gets_its_plug_in(device, plug_in):
    assert plug_in in environment("0.9.2", device, package="jax").requires
