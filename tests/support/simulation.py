"""The search against a made-up world, with no processes: it is pure, so this is all that it can see."""

import random

from bot.builds.model import Build, Catalog, Wheel
from bot.recipe.reader import Draft, assemble
from bot.search.inquiry import Inquiry
from bot.search.plan import investigate
from bot.search.questions import Builds, Offer, Runners
from bot.search.task import Task
from runners.contract import Package, Raised, Result

PASS = {}


def raises(kind="AssertionError", message="", line=2, **flags):
    return {"exit_code": 1, "raised": Raised(type=kind, message=message, line=line, **flags)}


def measures(**values):
    return {"metrics": {name: [(0, value)] for name, value in values.items()}}


def prints(text):
    return {"stdout": text}


MARKS = {".": PASS, "x": raises(), "?": raises("ImportError", "no such name"), "-": {"status": "unavailable"}}


def release(label, size=1000, kind="release"):
    file = Package(name="lib", version=label, url=f"http://index/{label}.whl", size=size)
    date = "2024-01-01T00:00:00Z"
    return Build(label=label, kind=kind, date=date, wheels=(Wheel(file=file, pythons=(11,), pure=True, uploaded=date),))


def simulate(world, count=None, *, prose="", size=1000, slots=1, seed=0, catalog=None, task=None, **fields):
    """`world` is a string of MARKS, or takes (position, probe, random) and gives a result's fields."""
    behave = world if callable(world) else lambda position, *_: MARKS[world[position]]
    releases = tuple(release(f"1.{minor}", size) for minor in range(count or len(world)))
    fields = {"package": "lib", "script": "import lib\nassert lib.ok()", "versions": ">=1", **fields}
    task = Task(recipe=assemble(Draft(fields, prose)), **(task or {}))
    chance = random.Random(seed)
    records, answers = [], {}
    while True:
        inquiry = Inquiry(task, records, answers, slots=slots)
        finding = investigate(inquiry, "run")
        if finding.done:
            return finding
        assert inquiry.wants or inquiry.questions
        for key, question in inquiry.questions.items():
            assert isinstance(question, Builds | Runners)
            answers[key] = (
                Catalog(releases=releases, **(catalog or {}))
                if isinstance(question, Builds)
                else Offer(offered=question.device != "tpu")
            )
        # Some of what is wanted, in any order of builds: a search must be right for any set of results.
        trials = list(dict.fromkeys(want.record.trial for want in inquiry.wants))
        chosen = chance.sample(trials, min(slots, len(trials)))
        for want in (next(want for want in inquiry.wants if want.record.trial == trial) for trial in chosen):
            probe = want.probe(task, "run", str(len(records)))
            outcome = behave(int(want.record.trial.build.split(".")[1]), probe, chance)
            ran = {"status": "exited", "exit_code": 0, "python": "3.11.0", "run_seconds": 0.1, "setup_seconds": 1}
            ran = {} if outcome.get("status") == "unavailable" else {**ran, "packages": [probe.environment.wheel]}
            result = Result(**{"probe_id": probe.id, "seed": probe.seed, **ran, **outcome})
            records = [*records, want.record.model_copy(update={"result": result})]


def answer(finding):
    verdict = finding.verdict
    return verdict.kind, verdict.last_good, verdict.first_bad, verdict.first_fixed
