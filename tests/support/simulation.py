"""The search against a made-up world, with no processes: it is pure, so this is all that it can see."""

import random
from dataclasses import dataclass, field

from bot.builds.model import Aftermath, Build, Catalog, History, Weighed, Wheel
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.model.lookups import Afterwards, Builds, Commits, HubModel, Offer, Runners, Suspects
from bot.model.task import Task
from bot.reading.reader import Draft, assemble, read_markdown
from runners.contract import Package, Pretrained, Raised, Result

DATE = "2024-01-01T00:00:00Z"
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
    return Build(label=label, kind=kind, date=DATE, wheels=(Wheel(file=file, pythons=(11,), pure=True, uploaded=DATE),))


def sha(number):
    return f"{number:06d}".ljust(40, "c")


def installed(probe, name):
    return next(package.version for package in probe.environment.lock if package.name == name)


@dataclass
class Repository:
    """Commit n behaves as `marks[n]`, and follows n - 1 unless `parents` says otherwise."""

    marks: str
    tags: dict = field(default_factory=dict)
    parents: dict = field(default_factory=dict)
    weights: dict = field(default_factory=dict)  # 1 for the others
    rate: float = 1  # at which a commit with the bug shows it
    lucky_runs: dict = field(default_factory=dict)  # how many of a commit's first runs pass in spite of the bug
    undoing: list = field(default_factory=list)  # the commits that read as if they undid an earlier one

    def aftermath(self, lookup):
        new, end = int(lookup.new[:6]), int(lookup.ends[0][:6])
        later = [at for at in reversed(self._descent(end)) if at > new] if self.undoing else []
        return Aftermath(commits=tuple(map(self._commit, later)), to_run=tuple(map(sha, self.undoing)))

    def weighed(self, lookup):
        old, new = int(lookup.old[:6]), int(lookup.new[:6])
        inside = self._ancestors(new) - self._ancestors(old)
        before = sorted({parent for at in inside for parent in self._parents(at)} - inside, reverse=True)
        weights = (*(0 for _ in before), *(self.weights.get(at, 1) for at in sorted(inside)))
        return Weighed(
            commits=tuple(map(self._commit, (*before, *sorted(inside)))), weights=weights, before=len(before)
        )

    def _ancestors(self, number):
        found = {number}
        for at in range(number, -1, -1):
            found.update(self._parents(at) if at in found else ())
        return found

    def history(self, lookup):
        names = [revision.commit or revision.name for revision in (lookup.old, lookup.new)]
        tags = {"HEAD": len(self.marks) - 1, **self.tags}
        old, new = (tags[name] if name in tags else int(name[:6]) for name in names)
        line, before = self._descent(new), self._descent(old)
        base = max(set(line) & set(before))
        line = [at for at in reversed(line) if at >= base and (at in (base, new) or not lookup.ends_only)]
        return History(commits=tuple(map(self._commit, line)), old=sha(old), new=sha(new))

    def _parents(self, number):
        return self.parents.get(number, [number - 1] if number else [])

    def _descent(self, number):
        line = [number]
        while parents := self._parents(line[-1]):
            line.append(parents[0])
        return line

    def _commit(self, number):
        parents = tuple(map(sha, self._parents(number)))
        return Build(label=sha(number), kind="commit", date=DATE, subject=f"Change (#{number})", parents=parents)


def resolve(environment, position, dependencies, earlier):
    """`dependencies` has, for each name, the version that each release of `lib` gets on its own day.

    Its last is that of any later day, and `earlier` has those of earlier days.
    """
    if environment.lock:
        return environment.lock
    pins = dict(line.split("==") for line in environment.requires if "==" in line)
    packages = [environment.wheel or Package(name="lib", version="9")]
    for name, by_release in dependencies.items():
        usual = by_release[position if environment.as_of == DATE else -1]
        usual = earlier.get(name, usual) if (environment.as_of or DATE) < DATE else usual
        version = pins.get(name) or environment.prefers.get(name) or str(usual)
        packages.append(Package(name=name, version=version, url=f"http://index/{name}.whl"))
    return tuple(packages)


def simulate(world, count=None, *, prose="", report=None, size=1000, seconds=0.1, slots=1, seed=0, **options):
    """`world` is a string of MARKS, or takes (position, probe, random) and gives a result's fields.

    `options` are `catalog` and `task` (fields of those), `repository`, `dependencies`, `earlier`, and the recipe's fields.
    `plans` is a list that gets every plan, and `cached` has the releases that are installed.
    """
    catalog, task, dependencies, earlier = (
        options.pop(name, {}) for name in ("catalog", "task", "dependencies", "earlier")
    )
    repository, plans = options.pop("repository", None), options.pop("plans", [])
    as_releases = options.pop("commits_as_releases", False)  # a good commit acts as 1.0 does, and a bad one as 1.1
    at_once = options.pop("at_once", slots)  # results between two plans
    cached = {release(label).wheels[0].file.url for label in options.pop("cached", ())}
    behave = world if callable(world) else lambda position, *_: MARKS[world[position]]
    releases = options.pop("releases", None) or [release(f"1.{at}", size) for at in range(count or len(world))]
    gpus = options.pop("offers", None)
    fields = {"package": "lib", "script": "import lib\nassert lib.ok()", "versions": ">=1", **options}
    recipe = assemble(Draft({"repo": repository and "http://git/lib", **fields}, prose))
    if report:
        recipe = assemble(read_markdown(report), overrides={"package": "lib", "versions": ">=1", **options})
    task = Task(recipe=recipe, **task)
    chance = random.Random(seed)

    def look_up(lookup):
        match lookup:
            case Builds() if versions := dependencies.get(lookup.listing.package):
                return Catalog(releases=tuple(release(str(each)) for each in range(1, max(versions) + 1)))
            case Builds():
                return Catalog(releases=releases, **catalog)
            case Commits():
                return repository.history(lookup)
            case Suspects():
                return repository.weighed(lookup)
            case Afterwards():
                return repository.aftermath(lookup)
            case HubModel():
                return Pretrained(
                    name=lookup.name, **{"problem": "it is gated"} if "gated" in lookup.name else {"commit": sha(0)}
                )
            case Runners():
                return Offer(offered=lookup.device != "tpu", gpus=gpus)

    def run(probe):
        source, wheel = probe.environment.source, probe.environment.wheel
        position = 0 if source else int(wheel.version.partition("+")[0].split(".")[1])
        lock = resolve(probe.environment, position, dependencies, earlier)
        probe = probe.model_copy(update={"environment": probe.environment.model_copy(update={"lock": lock})})
        outcome = MARKS[repository.marks[int(source.commit[:6])]] if source else behave(position, probe, chance)
        outcome = behave(int(outcome != PASS), probe, chance) if source and as_releases else outcome
        outcome = PASS if source and repository.rate < 1 and chance.random() > repository.rate else outcome
        if source and (lucky := repository.lucky_runs.get(int(source.commit[:6]))):
            outcome = PASS if sum(record.target.build == source.commit for record in records) < lucky else outcome
        ran = {"status": "exited", "exit_code": 0, "run_seconds": seconds, "setup_seconds": 1}
        ran |= {"python": f"{probe.environment.python or 3.11}.0", "forked": bool(probe.fork)}
        ran = {} if outcome.get("status") == "unavailable" else {**ran, "packages": lock}
        return Result(**{"probe_id": probe.id, "seed": probe.seed, **ran, **outcome})

    records, answers = [], {}
    while not (planned := plan(Evidence(task, records, answers, slots=slots, cached=cached), "run")).finding.done:
        assert planned.probes or planned.lookups
        plans.append(planned)
        answers = answers | {lookup.key: look_up(lookup) for lookup in planned.lookups}
        # Some of what is planned, in any order of builds: a search must be right for any set of results.
        firsts = {each.record.target: each for each in reversed(planned.probes)}
        targets = list(dict.fromkeys(each.record.target for each in planned.probes))
        for each in map(firsts.get, chance.sample(targets, min(at_once, len(targets)))):
            result = run(each.probe(task, "run", str(len(records))))
            records = [*records, each.record.model_copy(update={"result": result})]
    return planned.finding


def answer(finding):
    verdict = finding.verdict
    return verdict.kind, verdict.before, verdict.after, verdict.first_fixed
