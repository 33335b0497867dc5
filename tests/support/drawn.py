"""Git histories drawn at random, the real search on them, and its answer set against every commit. Seeded.

The repository, the look-ups in it and the planner are real. Nothing is installed or executed: a commit's files are
written from a few switches, and what a probe shows is worked out from those.
"""

import random
import subprocess
from dataclasses import dataclass

from bot.builds.commits.history import list_commits
from bot.builds.model import Catalog
from bot.engine.lookups import suspects
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.model.lookups import Builds, Commits
from bot.model.task import Task
from bot.reading.reader import Draft, assemble
from runners.activity import Activity
from runners.cache.blobs import Blobs
from runners.contract import Coverage, Package, Result
from runners.fetch.git import Mirror
from tests.support.simulation import MARKS, release

# Each switch is one line: its file, and its text when off and when on.
SWITCHES = {
    "offset": ("lib/core.py", "    y = x * FACTOR", "    y = x * FACTOR + 1"),
    "gate": ("lib/core.py", None, "    y += version('lib') >= '2'"),
    "parse": ("lib/core.py", None, "    dep.parse('nightly')"),
    "read": ("lib/core.py", None, "    y *= int(read('scale.txt'))"),
    "plugin": ("lib/core.py", None, "    y = entry_point('round')(y)"),
    "log": ("lib/core.py", "    log.debug(y)", "    log.info(y)"),
    "workaround": ("lib/api.py", "    y = double(x)", "    y = double(x) // 2 * 2"),
    "factor": ("lib/settings.py", "FACTOR = 2", "FACTOR = 3"),
    "syntax": ("lib/settings.py", None, "oops ("),
    "scale": ("lib/scale.txt", "1", "2"),
    "version": ("pyproject.toml", "version = '1'", "version = '2'"),
    "dependency": ("pyproject.toml", "dependencies = ['dep<22']", "dependencies = ['dep>=22']"),
    "data": ("pyproject.toml", "data = '*.txt'", "data = '*.json'"),
    "entry": ("pyproject.toml", "round = 'lib:round'", None),
    "backend": ("pyproject.toml", "backend = 'setuptools'", "backend = 'no such'"),
}
PACKAGING = {name for name, (file, _, _) in SWITCHES.items() if file == "pyproject.toml"}
FUNCTIONS = {"lib/core.py": "double", "lib/api.py": "run"}
# Any of these sets of switches is a bug. Half of each pair is harmless alone.
BUGS = [{"offset"}, {"factor"}, {"gate", "version"}, {"parse", "dependency"}, {"plugin", "entry"}]
BUGS += [{"read", "data"}, {"read", "scale"}]
UNBUILDABLE = ("syntax", "backend")


def mark_of(switches):
    """As in `MARKS`."""
    if "backend" in switches or "syntax" in switches:
        return "-" if "backend" in switches else "?"
    felt = switches - {"offset"} if "workaround" in switches else switches
    return "x" if any(bug <= felt for bug in BUGS) else "."


def files_of(switches, number):
    files = {file: [f"def {name}(x):"] for file, name in FUNCTIONS.items()}
    for name, (file, *texts) in SWITCHES.items():
        files.setdefault(file, []).extend(filter(None, [texts[name in switches]]))
    for file in FUNCTIONS:
        files[file].append("    return y")
    files["lib/other.py"] = ["def unused():", f"    return {number}"]
    return {file: "".join(f"{line}\n" for line in lines) for file, lines in files.items()}


@dataclass(frozen=True)
class Commit:
    parents: tuple[int, ...]
    switches: frozenset[str]
    filler: int = 0  # what the function that nobody calls returns


class History:
    """Its first commit passes and its last fails. A switch that is flipped again is a revert or a second landing."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.commits = []
        while not self.commits or mark_of(self.commits[-1].switches) != "x":
            self._draw()

    def _draw(self):
        chance = self.chance
        names = sorted({"log", *(name for bug in chance.sample(BUGS, chance.randint(1, 3)) for name in bug)})
        self.names = names + ["workaround"] * ("offset" in names)
        self.commits = [Commit((), frozenset())]
        main, topics = 0, []
        for _ in range(chance.randint(8, 40)):
            step, topic = chance.random(), chance.randrange(len(topics)) if topics else None
            if step < 0.12:
                topics.append(self._edit(main))
            elif topic is None or step < 0.6:
                main = self._edit(main)
            elif step < 0.85:
                topics[topic] = self._edit(topics[topic])
            elif step < 0.88:
                topics[topic] = self._merge(topics[topic], main)
            else:
                main = self._merge(main, topics.pop(topic))
        for tip in topics:
            main = self._merge(main, tip)

    def _edit(self, parent):
        chance, before = self.chance, self.commits[parent]
        step, broken = chance.random(), sorted(before.switches & {*UNBUILDABLE})
        if broken and step < 0.6:
            return self._add((parent,), before.switches ^ {broken[0]}, before.filler)
        if step < 0.4:
            name = chance.choice(UNBUILDABLE if step < 0.04 else self.names)
            return self._add((parent,), before.switches ^ {name}, before.filler)
        return self._add((parent,), before.switches, len(self.commits))

    def _merge(self, into, other):
        if other in self.ancestors(into):
            return into
        base, ours, theirs = (self.commits[at].switches for at in (self.base(into, other), into, other))
        return self._add((into, other), base ^ ((base ^ ours) | (base ^ theirs)), self.commits[into].filler)

    def _add(self, *fields):
        self.commits.append(Commit(*fields))
        return len(self.commits) - 1

    def ancestors(self, at):
        found = {at}
        for each in range(at, 0, -1):
            found.update(self.commits[each].parents if each in found else ())
        return found

    def base(self, one, other):
        return max(self.ancestors(one) & self.ancestors(other))

    def mark(self, at):
        return mark_of(self.commits[at].switches)

    def lasts(self, at):
        """No commit passes from here to the end, along first parents wherever they lead back here."""
        step = len(self.commits) - 1
        while step != at and self.mark(step) != ".":
            step = next(parent for parent in self.commits[step].parents if at in self.ancestors(parent))
        return self.mark(step) != "."

    def is_culprit(self, at):
        """A merge is one only where neither side holds a break of its own."""
        parents = self.commits[at].parents
        marks = [self.mark(parent) for parent in parents]
        if self.mark(at) != "x" or "." not in marks or not self.lasts(at):
            return False
        if len(parents) > 1:
            return marks == [".", "."] or self.mark(self.base(*parents)) == "x"
        (flipped,) = self.commits[at].switches ^ self.commits[parents[0]].switches
        return (flipped in self.commits[at].switches) == (flipped in self.commits[-1].switches)

    def may_hide_culprit(self, at):
        """For a range, where commits that do not build may have the bug or not."""
        return self.lasts(at) and any(self.mark(parent) != "x" for parent in self.commits[at].parents)

    def write(self, folder):
        """The commits' hashes."""
        stream = ""
        for at, commit in enumerate(self.commits):
            stream += (
                f"commit refs/heads/main\nmark :{at + 1}\ncommitter t <t@example.org> {1_700_000_000 + at} +0000\n"
            )
            stream += f"data <<END\nChange {at}\nEND\n"
            stream += "".join(
                f"{word} :{parent + 1}\n" for word, parent in zip(("from", "merge"), commit.parents, strict=False)
            )
            for file, text in files_of(commit.switches, commit.filler).items():
                stream += f"M 644 inline {file}\ndata <<END\n{text}END\n"
        stream += f"reset refs/tags/v1.0\nfrom :1\nreset refs/tags/v1.1\nfrom :{len(self.commits)}\n"
        stream += "".join(f"get-mark :{at + 1}\n" for at in range(len(self.commits)))
        subprocess.run(["git", "init", "--quiet", "--bare", "--template=", folder], check=True)
        command = ["git", "--git-dir", folder, "fast-import", "--quiet"]
        return subprocess.run(command, input=stream, check=True, capture_output=True, text=True).stdout.split()


class Bisect:
    """Between two commits or two releases, for a regression or a fix, with or without weights, on one runner or two."""

    def __init__(self, history, folder):
        self.history, self.chance = history, history.chance
        self.hashes = history.write(folder / "git")
        self.repository = Mirror(str(folder / "git"), folder / "git", None, Activity(), {})
        self.blobs = Blobs(folder / "blobs")
        self.seeks_fix, self.slots = self.chance.random() < 0.25, self.chance.choice((1, 2))
        ends = ["1.0", "1.1"] if self.chance.random() < 0.4 else [self.hashes[0], self.hashes[-1]]
        good, bad = ends[::-1] if self.seeks_fix else ends
        fields = {"package": "lib", "script": "import lib\nassert lib.run(2) == 4", "repo": "http://git/lib"}
        recipe = assemble(Draft({**fields, "good": good, "bad": bad}, ""))
        self.task = Task(recipe=recipe, mode="bisect", guided=self.chance.random() < 0.8)

    def finding(self):
        records, answers = [], {}
        while not (planned := plan(Evidence(self.task, records, answers, slots=self.slots), "run")).finding.done:
            answers = answers | {lookup.key: self._look_up(lookup) for lookup in planned.lookups}
            for each in planned.probes[: self.slots]:
                result = self._run(each.probe(self.task, "run", str(len(records))))
                records = [*records, each.record.model_copy(update={"result": result})]
        return planned.finding

    def _look_up(self, lookup):
        if isinstance(lookup, Builds):
            return Catalog(releases=(release("1.0"), release("1.1")))
        if isinstance(lookup, Commits):
            return list_commits(self.repository, lookup.old, lookup.new)
        return suspects.answer(lookup, self.repository, self.blobs)

    def _switches(self, commit):
        return self.history.commits[self.hashes.index(commit)].switches

    def _run(self, probe):
        """A commit that is laid over a template has its own files, and the template's packaging."""
        source, wheel = probe.environment.source, probe.environment.wheel
        switches = self._switches(source.commit if source else self.hashes[0 if wheel.version == "1.0" else -1])
        if template := source and source.template:
            switches = (switches - PACKAGING) | (self._switches(template.commit) & PACKAGING)
        mark = mark_of(switches)
        outcome = MARKS[{".": "x", "x": "."}.get(mark, mark) if self.seeks_fix else mark]
        if mark == "-":
            return Result(probe_id=probe.id, **outcome)
        ran = {"status": "exited", "exit_code": 0, "python": "3.11.0", "overlaid": bool(template)}
        ran["packages"] = (wheel or Package(name="lib", version="9"),)
        ran["coverage"] = self._coverage(switches) if probe.covers else None
        return Result(probe_id=probe.id, **ran | outcome)

    def _coverage(self, switches):
        files = files_of(switches, 0)
        ran = {file: {name: tuple(range(2, files[file].count("\n") + 1))} for file, name in FUNCTIONS.items()}
        return self.blobs.put(Coverage(files=ran).model_dump_json().encode())


def trial(seed, folder):
    """`right`, `range` or `wrong`, or `none` where nothing is named; and the finding."""
    history = History(seed)
    bisect = Bisect(history, folder)
    finding = bisect.finding()
    if not (culprit := finding.culprit):
        return "none", finding
    if culprit.commit:
        right = history.is_culprit(bisect.hashes.index(culprit.commit)) and culprit.fixes == bisect.seeks_fix
        return "right" if right else "wrong", finding
    holds = any(history.may_hide_culprit(bisect.hashes.index(commit)) for commit in culprit.commits)
    return "range" if holds else "wrong", finding


def trials(seeds, folder):
    """The seeds, by their outcome."""
    outcomes = {outcome: [] for outcome in ("right", "range", "none", "wrong")}
    for seed in seeds:
        outcomes[trial(seed, folder / str(seed))[0]].append(seed)
    return outcomes
