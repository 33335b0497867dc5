import pytest

from bot.model.target import Override, Record, Target
from bot.present.compose import progress
from bot.present.markdown import render
from bot.reading.reader import assemble, read_markdown
from bot.reasons import reason
from bot.recipe.model import Recipe
from bot.targets.instruments import instruments_for
from bot.targets.warmth import script_to_warm_for, warm_ups_for
from runners.contract import Environment
from tests.support.samples import sample
from tests.support.simulation import MARKS, PASS, answer, raises, simulate

SCRIPT = "import lib, torch\nassert lib.ok()"
REGRESSION = ("regression", "1.0", "1.1", None)
HEAVY = {"heavy_modules": ("torch",)}


def probes_of(world, script=SCRIPT, **options):
    probes = []

    def recording(position, probe, chance):
        probes.append((position, probe))
        return HEAVY | (world(position, probe, chance) if callable(world) else MARKS[world[position]])

    return simulate(recording, 2, script=script, size=10**9, **options), probes


def test_each_side_runs_once_in_a_fresh_process_and_then_in_forks():
    finding, probes = probes_of(".x")
    assert answer(finding) == REGRESSION
    for side in (0, 1):
        assert [probe.fork and len(probe.fork.preload) for at, probe in probes if at == side] == [None, 1, 1]


@pytest.mark.parametrize(
    "line",
    [
        "import os; os.environ['A'] = '1'",
        "hash('a')",
        "names = {'a', 'b'}",
        "import time; time.perf_counter()",
        "import subprocess",
    ],
)
def test_some_scripts_get_only_fresh_processes(line):
    assert not any(probe.fork for _, probe in probes_of(".x", f"{line}\n{SCRIPT}")[1])


def test_forks_that_disagree_with_the_fresh_process_are_dropped():
    finding, _ = probes_of(lambda at, probe, _: raises() if at and not probe.fork else PASS)
    assert (answer(finding), finding.verdict.reason) == (REGRESSION, None)
    assert [(row.runs, row.failures) for row in finding.rows] == [(3, 0), (3, 3)]


@pytest.mark.parametrize("by_hash", [False, True])
def test_a_symptom_in_some_runs_is_judged_as_with_fresh_processes(by_hash):
    """By the hash seed, all forks of a build show it or none does."""

    def verdicts(script):
        for seed in range(sample(12)):
            shared = seed % 3 == 0

            def world(at, probe, chance, shared=shared):
                return raises() if at and (shared if by_hash and probe.fork else chance.random() < 0.3) else PASS

            yield answer(probes_of(world, script, seed=seed, prose="lib 1.1")[0])

    assert set(verdicts(SCRIPT)) == set(verdicts(f"import subprocess\n{SCRIPT}")) == {REGRESSION}


@pytest.mark.parametrize(
    ("line", "prose", "warm"),
    [
        ("torch.compile(lib.f)", "", True),
        ("", "", False),
        ("torch.compile(lib.f); torch._inductor.codecache", "", False),
        ("torch.compile(lib.f)", "Compile time doubled.", False),
    ],
)
def test_only_a_script_that_needs_them_gets_warm_caches(line, prose, warm):
    recipe = assemble(read_markdown(f"{prose}\n```python\n{SCRIPT}\n{line}\n```"))
    assert bool(warm_ups_for(recipe, recipe.script)) == warm


@pytest.mark.parametrize(("needs_it", "pythons"), [(False, {"3.11"}), (True, {"3.11", "3.10"})])
def test_the_reporters_python_is_used_only_where_the_symptom_needs_it(monkeypatch, needs_it, pythons):
    monkeypatch.setattr(
        "bot.targets.candidates.choose_pythons", lambda builds, wish, _: [10 if wish else 11] * len(builds)
    )
    monkeypatch.setattr("bot.targets.requirements.minor_of", lambda _: 11)

    def world(at, probe, _):
        return raises() if at and (probe.environment.python == "3.10" or not needs_it) else PASS

    finding, probes = probes_of(world, prose="lib 1.1\nPython version: 3.10.4")
    assert (answer(finding), {probe.environment.python for _, probe in probes}) == (REGRESSION, pythons)


@pytest.mark.parametrize(("name", "is_tried"), [("numpy", True), ("nvidia-cublas", False)])
def test_on_the_cpu_a_pin_of_a_gpu_library_is_never_installed(name, is_tried):
    _, probes = probes_of("..", prose=f"lib 1.1\n[pip3] {name}==7.0", dependencies={name: [1, 1, 1]})
    assert any(name in probe.environment.prefers for _, probe in probes) == is_tried


@pytest.mark.parametrize(("line", "seconds"), [("lib.f()", 10), ("torch.compile(lib.f)()", 120)])
def test_a_first_compilation_is_not_taken_for_a_hang(line, seconds):
    recipe = assemble(read_markdown(f"It hangs.\n```python\nimport lib, torch\n{line}\n```"))
    record = Record(target=Target("1.0"), repeat=0, purpose=reason("asked_for"), environment=Environment())
    assert instruments_for(recipe, record)["steps"].statement_seconds == seconds


@pytest.mark.parametrize("marks", [".x", ".."])
@pytest.mark.parametrize("unused", [(), ("dep",)])
def test_a_dependency_that_was_never_loaded_is_not_swapped_or_tried(marks, unused):
    finding, _ = probes_of(lambda at, *_: MARKS[marks[at]] | {"unused": unused}, dependencies={"dep": [1, 2, 3]})
    assert any(decision.twist for decision in finding.trace) == (not unused)


def test_a_provisional_verdict_shows_once_each_end_has_run():
    plans = []
    done = simulate("x.", plans=plans)
    by_runs = {len(each.finding.trace): each.finding for each in plans}
    assert (by_runs[1].provisional, by_runs[2].verdict.kind, done.provisional) == (None, "inconclusive", None)
    assert render(progress(by_runs[2])).startswith("**Provisional: fixed, in lib 1.1 at the latest.**")


def test_the_estimate_leaves_out_installs_that_are_over():
    plans = []
    simulate(lambda at, *_: MARKS[".x"[at]] | {"setup_seconds": 300, "run_seconds": 10}, 2, plans=plans)
    after_both = next(each.finding for each in plans if len(each.finding.trace) == 2)
    assert after_both.searches[0].seconds_left == 4 * 10


def test_a_shrunk_test_gets_the_caches_of_its_original():
    recipe = Recipe(package="torch", script="import torch\ntorch.compile(abs)(torch.ones(1))")
    target = Target("2.12.0", override=Override(smaller=True), script=f"run_pytest({recipe.script!r})")
    assert warm_ups_for(recipe, script_to_warm_for(recipe, target)) and not warm_ups_for(recipe, target.script)
