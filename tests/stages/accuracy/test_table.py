import re

import pytest

from bot.present import markdown
from bot.present.compose import compose
from bot.present.sentences import say
from runners.contract import Distance, Measured, Raised
from tests.support.simulation import Repository, answer, sha, simulate

NET, OTHER = "torchvision:net", "torchvision:other"
USUAL = {"bf16": 4e-3}
LAYERS = ("stem", "norm", "head")
CRASH = "crash"


def measured(mode, traced, error=None, *, moved=0, inevitable=None, typical=None, **fields):
    """What is wrong with it starts in `norm`."""
    usual = USUAL.get(mode, 2e-7)

    def distance(layer):
        own = (
            {"error": error or usual, "sketch": (1 + moved, 1)}
            if layer != "stem"
            else {"error": usual, "sketch": (1, 1)}
        )
        dtype = "bfloat16" if mode == "bf16" else "float32"
        return Distance(
            what="output",
            layer=layer,
            layer_type="Norm",
            dtype=dtype,
            elements=4000,
            inevitable=inevitable or usual,
            **own,
        )

    median = [Distance(what="typical layer", dtype="bfloat16", error=typical)] if typical and not traced else []
    has_none = "raised" in fields or "problem" in fields
    return Measured(
        mode=mode, distances=() if has_none else (*map(distance, LAYERS if traced else [""]), *median), **fields
    )


def table(faults=lambda **_: {}, count=2, *, models=(NET,), modes="eager,compile,bf16", **options):
    """`faults` takes a cell's place, and gives what is unusual about it."""

    def world(position, probe, chance):
        model = next((each for each in models if repr(each.rpartition(":")[2]) in probe.script), None)
        found = []
        for mode in re.findall(r"import repro_accuracy.modes.(\w+)", probe.script):
            fault = faults(at=position, model=model, mode=mode, device=probe.device, chance=chance) or {}
            if fault == CRASH:
                return {"status": "signalled", "signal": "SIGSEGV", "exit_code": None, "measured": found}
            found.append(measured(mode, probe.watch, **fault))
        return {"measured": found}

    return simulate(world, count, script=None, models=list(models), modes=modes, **options)


def failing(finding):
    return [(cell.mode, cell.build, cell.layer) for cell in finding.accuracy if cell.outcome == "fail"]


def words(finding):
    return markdown.render(compose(finding))


def test_a_sound_table_takes_one_probe_for_each_model_and_build():
    finding = table(models=(NET, OTHER))
    assert (finding.verdict.kind, finding.verdict.newest, len(finding.trace)) == ("not_reproduced", "1.1", 4)
    assert [cell.outcome for cell in finding.accuracy] == ["pass"] * 12
    assert "**No cell fails.** 12 of 12 cells pass." in words(finding)
    assert "| eager, compile | ✅ 2e-7 | ✅ 2e-7 |" in words(finding)


@pytest.mark.parametrize(
    ("mode", "fault", "said"),
    [
        ("compile", {"error": 3e-2}, "lies 0.03 from float64, up from 2e-07 on 1.0"),
        ("compile", {"error": 5e-6}, "lies 5e-06 from float64"),  # far inside the tolerance
        ("bf16", {"error": 1e-2}, "up from 0.004"),
        ("bf16", {"error": float("inf")}, "lies inf"),
        ("compile", {"moved": 1e-3}, "from that on 1.0, in float64 too"),
    ],
)
def test_a_cell_that_gets_worse_is_a_regression_and_names_its_layer(mode, fault, said):
    finding = table(lambda **cell: cell["at"] == 1 and cell["mode"] == mode and fault)
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert failing(finding) == [(mode, "1.1", "norm")]
    assert said in words(finding) and "**One cell got worse in lib 1.1.**" in words(finding)
    assert f"`/repro bisect models={NET} modes={mode} good=1.0 bad=1.1`" in words(finding)


@pytest.mark.parametrize(
    "fault",
    [
        lambda at, mode, **_: at == 1 and {"error": 1.8 * USUAL.get(mode, 2e-7)},
        lambda at, mode, **_: at == 1 and mode != "bf16" and {"error": 2e-6},
        lambda at, mode, **_: at == 0 and mode == "bf16" and {"error": 1.2e-2},  # it only improved
        lambda at, **_: at == 1 and {"moved": 0.5, "given": 7},  # the seed gave other weights
        lambda mode, **_: mode == "bf16" and {"error": 8e-2, "inevitable": 5e-2},  # the model magnifies rounding
    ],
)
def test_what_rounding_or_other_weights_explain_is_no_failure(fault):
    finding = table(fault)
    assert finding.verdict.kind == "not_reproduced" and {cell.outcome for cell in finding.accuracy} == {"pass"}


@pytest.mark.parametrize(("mode", "said"), [("compile", "against 2e-07 in eager"), ("bf16", "rounding explains 0.004")])
def test_a_fault_of_every_build_is_found_by_eager_or_by_the_dtype(mode, said):
    finding = table(lambda **cell: cell["mode"] == mode and {"error": 0.2})
    assert finding.verdict.kind == "always_fails" and said in words(finding)
    assert failing(finding) == [(mode, "1.0", "norm"), (mode, "1.1", None)]


@pytest.mark.parametrize(("times", "kind"), [(1.3, "not_reproduced"), (1.5, "regression")])
def test_a_lost_bit_shows_in_the_typical_layer_before_it_does_in_the_output(times, kind):
    finding = table(lambda at, mode, **_: mode == "bf16" and {"error": 4e-3 * times**at, "typical": 2e-3 * times**at})
    assert (finding.verdict.kind, finding.accuracy[-1].error) == (kind, 4e-3 * times)
    assert failing(finding) == [("bf16", "1.1", "norm")] * (kind == "regression")


def test_a_device_is_set_against_the_cpu():
    finding = table(
        lambda at, device, mode, **_: (at, device, mode) == (0, "xla-cpu", "bf16") and {"error": 1.4e-2},
        devices="cpu,xla-cpu",
    )
    assert (answer(finding), finding.verdict.device) == (("fixed", None, None, "1.1"), "xla-cpu")
    assert "on the CPU" in words(finding) and failing(finding) == [("bf16", "1.0", "norm")]


RAISES = {"raised": Raised(type="NotImplementedError", message="no kernel")}


@pytest.mark.parametrize(
    ("fault", "outcome", "said"),
    [
        (RAISES, "other_failure", "no kernel"),
        ({"problem": "unsteady"}, "unavailable", "does not repeat itself"),
        ({"error": float("inf"), "inevitable": float("inf")}, "other_failure", "too coarse"),
        ({"raised": Raised(type="RuntimeError", message="out of memory")}, "unavailable", "ran out of memory"),
    ],
)
def test_a_cell_that_cannot_be_judged_is_marked_and_is_no_failure(fault, outcome, said):
    finding = table(lambda mode, **_: mode == "bf16" and fault)
    assert finding.verdict.kind == "not_reproduced" and "2 cells could not be judged" in words(finding)
    assert [cell.outcome for cell in finding.accuracy if cell.mode == "bf16"] == [outcome] * 2 and said in words(
        finding
    )


@pytest.mark.parametrize(
    ("at", "device", "kind"), [(1, "cpu", "regression"), (0, "cpu", "not_reproduced"), (0, "xla-cpu", "fixed")]
)
def test_an_error_fails_a_cell_that_ran_before_or_that_a_device_later_runs(at, device, kind):
    finding = table(lambda **cell: (cell["at"], cell["mode"]) == (at, "compile") and RAISES, devices=device)
    assert finding.verdict.kind == kind


def test_a_crash_spoils_only_its_own_cell():
    finding = table(lambda at, mode, **_: (at, mode) == (1, "compile") and CRASH)
    assert finding.verdict.kind == "regression" and failing(finding) == [("compile", "1.1", None)]
    assert sum(cell.outcome == "pass" for cell in finding.accuracy) == 5 and "SIGSEGV" in words(finding)


def test_a_failure_that_does_not_repeat_is_none():
    once = [{"error": 0.1}]
    finding = table(lambda at, mode, **_: (at, mode) == (1, "compile") and once and once.pop())
    assert finding.verdict.kind == "not_reproduced" and "not when it was run again" in words(finding)


def test_a_gated_model_spoils_only_its_own_rows_and_gets_no_probe():
    finding = table(models=("org/gated", NET))
    assert finding.verdict.kind == "not_reproduced" and len(finding.trace) == 2
    assert {(cell.model, say(cell.detail)) for cell in finding.accuracy} == {
        (NET, ""),
        ("org/gated", "the model was not fetched: it is gated"),
    }
    assert table(models=("org/gated",)).verdict.kind == "inconclusive"


def test_a_known_failure_is_shown_and_a_new_one_gives_the_verdict():
    known = {"known_failures": [f"{NET} compiled", f"{NET} bf16"]}
    finding = table(lambda mode, **_: mode == "compile" and {"error": 0.1}, **known)
    assert finding.verdict.kind == "not_reproduced" and "**No new failure.**" in words(finding)
    assert f"passing now: `{NET}`, bf16." in words(finding)
    finding = table(
        lambda at, mode, model, **_: mode == "compile" and (at or model == NET) and {"error": 0.1},
        models=(NET, OTHER),
        **known,
    )
    assert finding.verdict.kind == "regression" and f"One cell got worse in lib 1.1.** `{OTHER}`" in words(finding)


@pytest.mark.parametrize("first_bad", [1, 17, 29])
def test_a_long_range_is_measured_at_its_ends_and_searched_between_them(first_bad):
    finding = table(lambda at, mode, **_: at >= first_bad and mode == "eager" and {"moved": 0.01}, 30)
    assert answer(finding) == ("regression", f"1.{first_bad - 1}", f"1.{first_bad}", None)
    assert {cell.build for cell in finding.accuracy} == {"1.0", "1.29"} and len(finding.trace) < 25


def test_with_no_versions_the_two_newest_releases_are_measured():
    assert {cell.build for cell in table(count=6, versions=None).accuracy} == {"1.4", "1.5"}


def test_a_cell_is_bisected_to_its_commit():
    history = Repository("......xxx", tags={"1.0": 0, "1.1": 8})
    finding = table(
        lambda at, mode, **_: at and mode == "compile" and {"error": 0.1},
        repository=history,
        commits_as_releases=True,
        good="1.0",
        bad="1.1",
        task={"mode": "bisect"},
    )
    assert (finding.culprit.commit, finding.verdict.kind) == (sha(6), "regression")


def test_the_table_fills_as_its_probes_end():
    plans = []
    table(models=(NET, OTHER), plans=plans)
    waiting = [sum(cell.outcome is None for cell in each.finding.accuracy) for each in plans if each.finding.accuracy]
    assert waiting == [12, 9, 6, 3] and "⏳" in words(plans[-1].finding)


def test_a_run_that_is_cut_short_clears_nothing():
    assert table(models=(NET, OTHER), task={"max_probes": 3}).verdict.kind == "inconclusive"
