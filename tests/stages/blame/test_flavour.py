import pytest

from bot.builds.model import Wheel
from bot.present.sentences import say
from runners.contract import Package
from tests.support.simulation import DATE, PASS, raises, release, simulate


def on_gpu(world, *flavours, **options):
    """Each release has the wheels that its text lists. `world` takes the release's position and its flavour."""

    def with_wheels(minor, own):
        files = {
            each: Package(name="lib", version=f"1.{minor}+{each}", url=f"http://index/{minor}{each}")
            for each in own.split()
        }
        wheels = [Wheel(file=file, pythons=(11,), flavour=flavour, uploaded=DATE) for flavour, file in files.items()]
        return release(f"1.{minor}").model_copy(update={"wheels": tuple(wheels)})

    seen = set()

    def behave(position, probe, _):
        seen.add(flavour := probe.environment.wheel.version.partition("+")[2])
        return raises() if world(position, flavour) else PASS

    releases = [with_wheels(minor, own) for minor, own in enumerate(flavours)]
    return simulate(behave, len(flavours), devices="cuda", releases=releases, **options), seen


def test_the_flavour_is_held_still_where_the_range_allows_it():
    finding, seen = on_gpu(lambda _, flavour: flavour == "cu130", "cu124 cu126", "cu126 cu128", "cu126 cu128 cu130")
    assert (finding.verdict.kind, seen) == ("not_reproduced", {"cu126"})


MOVES = ("cu118", "cu118", "cu118 cu126", "cu126")


def test_where_it_moves_it_is_tested_and_may_be_the_culprit():
    culprit = on_gpu(lambda _, flavour: flavour == "cu126", *MOVES)[0].culprit
    assert (culprit.package, culprit.good, culprit.bad) == ("CUDA", "cu118", "cu126")
    finding, _ = on_gpu(lambda position, _: position == 3, *MOVES)
    assert (finding.verdict.first_bad, finding.culprit, finding.remarks) == ("1.3", None, ())


def test_where_it_cannot_be_tested_the_answer_says_so():
    finding, _ = on_gpu(lambda position, _: position, "cu118", "cu126")
    assert "CUDA moves from cu118 to cu126" in say(finding.remarks[0])


@pytest.mark.parametrize(
    ("line", "needed"), [("lib.to('cuda:1')", 2), ("lib.spawn(nprocs=2)", 2), ("assert lib.device_count() >= 4", 4)]
)
def test_a_script_gets_the_cards_that_it_asks_for_or_is_told_that_no_runner_has_them(line, needed):
    asked = []
    script = f"import lib\n{line}\nassert lib.ok()"
    finding = simulate(
        lambda _, probe, __: asked.append(probe.gpus) or PASS, 1, devices="cuda", script=script, offers=2
    )
    assert set(asked) == ({2} if needed == 2 else set())
    assert ("needs 4 GPUs in one machine" in say(finding.verdict.reason)) == (needed == 4)
