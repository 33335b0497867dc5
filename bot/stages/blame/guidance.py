"""Spends few builds on a symptom that is steady: tries likely culprits first, and goes straight into merges.

It puts all commits of a range in an order that fits the results, and says where to cut that line. The rest is the
usual search. Where results are noisy or contradict each other, that search gets the first parents, with no weights.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.bisect.graph import Graph, answers_allowed, members
from bot.builds.model import Build, Weighed
from bot.model.lookups import Suspects
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from bot.reasons import reason
from bot.stages.bisecting import read
from bot.targets.coverage import coverage_of
from bot.targets.lines import CommitLine, GuidedLine
from bot.targets.requirements import request
from bot.verdict.facts import Sides

MAX_BROKEN = 2  # more of them are a stretch, whose edges the usual search finds
BEFORE_DOUBTING_AN_END = 3  # commits that all behave like the other end
WORTH_A_WHEEL = 0.3  # a commit this likely to end up on the boundary, where it needs one, gets it at once
FRAME = re.compile(r'File "(?:.*?/site-packages|/checkout)/([^"]+)", line \d+, in (\S+)')
MAX_FRAMES, MAX_CHARS = 100, 1000


def guide(oracle: Oracle, line: Sequence[Candidate], stand_ins: Sides | None = None) -> Step[Sequence[Candidate]]:
    """`stand_ins` are wheels of the line's ends. They spare building an end that is not on the boundary."""
    task = oracle.evidence.task
    if not isinstance(line, CommitLine) or oracle.scale == "level" or task.pull_request or not task.guided:
        return Done(line)
    ends = stand_ins or (line[0], line[-1])
    pair = read(oracle, ends)
    levels = [set(pair.samples.values.get(at, ())) for at in (0, 1)]
    if list(map(len, levels)) != [1, 1] or levels[0] == levels[1] or (len(line) < 3 and not line[-1].build.parents[1:]):
        return Done(line)
    weighed = weigh(oracle, line, ends)
    if isinstance(weighed, Need):
        spare = oracle.evidence.slots > 1 and request(oracle.evidence, ends[1], 2, reason("confirms"))
        return once(line, weighed, spare or None)
    if not weighed.value.commits:
        return Done(line)
    return Done(_Guide(oracle, line, weighed.value, ends).line() or line)


def weigh(oracle: Oracle, line: CommitLine, ends: Sides) -> Need[None] | Done[Weighed]:
    evidence, recipe = oracle.evidence, oracle.recipe
    errors = "".join(oracle.usable(end.target)[0].stderr for end in ends)
    message = errors.strip().rpartition("\n")[2]
    suspects = Suspects(
        repo=str(recipe.repo),
        old=line.builds[0].label,
        new=line.builds[-1].label,
        coverage=(coverage_of(evidence, ends[0]), coverage_of(evidence, ends[1])),
        frames=tuple(dict.fromkeys(FRAME.findall(errors)))[-MAX_FRAMES:],
        text=f"{message[:MAX_CHARS]} {ends[0].target.script or recipe.script or recipe.command}"[: 10 * MAX_CHARS],
    )
    return evidence.ask(suspects)


@dataclass
class _Guide:
    oracle: Oracle
    first_parents: CommitLine
    weighed: Weighed
    ends: Sides

    def __post_init__(self) -> None:
        self.builds: Sequence[Build] = self.weighed.commits
        self.last = len(self.builds) - 1
        positions = {build.label: at for at, build in enumerate(self.builds)}
        parents = [[positions[each] for each in build.parents if each in positions] for build in self.builds]
        parents[: self.weighed.before] = [[]] * self.weighed.before
        self.graph = Graph(parents, self.weighed.weights)
        self.found = read(self.oracle, self._ordered(range(self.last + 1), [], self._unbuilt_ends()))

    def line(self) -> GuidedLine | None:
        samples, graph = self.found.samples, self.graph
        sides = self._sides()
        if not sides or len(samples.broken) > MAX_BROKEN or samples.broken & {0, self.last}:
            return None
        old, new = sides
        cleared = graph.cleared([*range(self.weighed.before), *old])
        if not (suspects := graph.suspects([*range(self.weighed.before), *old], new)):
            return None
        left = list(members(suspects))
        before = list(members(cleared))
        if len(left) == 1:
            parent = graph.parents[left[0]][0]
            before = [0, *(at for at in before[1:] if at != parent), parent] if parent else [0]
            cuts = [at for at in (parent, left[0]) if at not in self._built]
        else:
            cuts = self._cuts(suspects, old, new)
        if samples.broken & set(cuts) or not (cuts or len(left) == 1):
            return None
        rest = members(graph.ancestors[self.last] & ~cleared & ~suspects)
        standing_in = {at: each for at, each in self._unbuilt_ends().items() if at not in cuts}
        likely = {self.builds[at].label for at in cuts if graph.chance_as_side(suspects, at) >= WORTH_A_WHEEL}
        line, usual = self._ordered([*before, *left, *rest], cuts, standing_in), self.first_parents.make
        return replace(line, make=lambda build: usual(build).as_built if build.label in likely else usual(build))

    @property
    def _built(self) -> set[int]:
        return self.found.samples.values.keys() - self._unbuilt_ends().keys()

    def _unbuilt_ends(self) -> dict[int, Candidate]:
        own = (self.first_parents[0], self.first_parents[-1])
        pairs = zip((0, self.last), own, self.ends, strict=True)
        return {at: wheel for at, commit, wheel in pairs if not self.oracle.evidence.results(commit.target)}

    def _sides(self) -> tuple[list[int], list[int]] | None:
        """The commits that behave like the old end, and like the new. None unless that is all of them, every time."""
        tried = {at: self.found.tried[at] for at in self.found.seen}
        values = self.oracle.values({**tried, -2: self.ends[0], -1: self.ends[1]})
        old, new = ([at for at in tried if set(values[at]) == set(values[end])] for end in (-2, -1))
        return (old, new) if len(old) + len(new) == len(tried) and 0 in old and self.last in new else None

    def _cuts(self, suspects: int, old: list[int], new: list[int]) -> list[int]:
        samples, evidence, graph = self.found.samples, self.oracle.evidence, self.graph
        for end, alike in ((0, old), (self.last, new)):
            if not self._built.intersection(alike) and len(self._built) >= BEFORE_DOUBTING_AN_END:
                return [end]
        everything = graph.suspects(range(self.weighed.before), [self.last])
        cuts = graph.cuts(
            suspects,
            self.found.policy.width,
            left=answers_allowed(everything) - len(self._built - {0, self.last}),
            pending=samples.pending,
            broken=samples.broken,
            cached={at for at, build in enumerate(self.builds) if build.label in evidence.cached},
        )
        likely = graph.likely_sides(suspects)
        if evidence.slots > len(cuts) and not self.found.costs.costly and set(cuts) & set(likely):
            cuts += [at for at in likely if at not in {*cuts, *self._built, *samples.broken}]
        return cuts

    def _ordered(self, order: Sequence[int], cuts: list[int], standing_in: Mapping[int, Candidate]) -> GuidedLine:
        places = {at: place for place, at in enumerate(order)}
        return GuidedLine(
            [self.builds[at] for at in order],
            self.first_parents.make,
            weights=[self.weighed.weights[at] for at in order],
            cuts=[places[at] for at in cuts],
            stand_ins={places[at]: each for at, each in standing_in.items()},
        )
