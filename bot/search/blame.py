"""When a good and a bad environment differ in more than the package, swaps them down to what matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from bot.builds.environment import choose_wheel, name_of
from bot.builds.listing import Listing
from bot.builds.model import Build
from bot.builds.pythons import minor_of
from bot.builds.selection import stable_releases, version_of
from bot.search.finding import Culprit, PackageChange
from bot.search.inquiry import Candidate, Unanswered
from bot.search.questions import Builds
from bot.search.signals import Signal
from bot.search.walk import Walk
from runners.contract import Environment, Package

PYTHON = "python"
Versions = Mapping[str, str]


@dataclass
class Blame:
    changes: list[PackageChange]
    settled: bool = True
    culprit: Culprit | None = None
    remarks: list[str] = field(default_factory=list)
    shown: list[Candidate] = field(default_factory=list)


def blame(signal: Signal, good: Candidate, bad: Candidate) -> Blame:
    swaps = _Swaps(signal, good, bad)
    try:
        swaps.find()
    except Unanswered:
        swaps.blame.settled = False
    return swaps.blame


class _Swaps:
    def __init__(self, signal: Signal, good: Candidate, bad: Candidate) -> None:
        self.signal = signal
        self.inquiry = signal.inquiry
        self.good, self.bad = good, bad
        self.was, self.now = self._installed(good), self._installed(bad)
        changes = [
            PackageChange(package=name, good=self.was.get(name), bad=self.now.get(name))
            for name in sorted({*self.was, *self.now})
            if self.was.get(name) != self.now.get(name)
        ]
        self.blame = Blame(changes)
        own: set[str] = {canonicalize_name(self._environment(side).package or "") for side in (good, bad)}
        own |= {
            p.name for side in (good, bad) for p in self._packages(side) if self._environment(side).source and not p.url
        }
        self.own = own
        self.moved = [change.package for change in changes if change.good and change.bad and change.package not in own]

    def find(self) -> None:
        bases = [side for side in (self.bad, self.good) if self._swappable(side)]
        if not self.moved or not bases:
            if self.bad.build.kind == "environment" and not self.moved:
                self.blame.remarks.append(
                    "No package's version differs: the cause is how they were built or installed."
                )
            return
        for base in bases:
            # The package stays as it is on this side, and all else is taken from the other.
            swapped = self._mixed(base, [] if base is self.bad else self.moved)
            like_bad = self._like_bad(swapped)
            if like_bad is not None and like_bad == (base is self.good):
                self._narrow(base)
                return
            target = self.was if base is self.bad else self.now
            if like_bad is not None and all(self._installed(swapped).get(name) == target[name] for name in self.moved):
                break
        if self.bad.build.kind == "environment":
            self.blame.remarks.append("Swapping versions does not move the symptom: the cause is the build itself.")

    def _narrow(self, base: Candidate) -> None:
        needed = self._smallest(base, [], self.moved)
        name = next((name for name in needed if name != PYTHON), PYTHON)
        others = [other for other in needed if other != name]
        ends = self.was[name], self.now[name]
        builds = self._releases(base, name) if name != PYTHON else []
        line = [self._mixed(base, others, {name: build.label}) for build in builds] or [
            self._mixed(base, others),
            self._mixed(base, needed),
        ]
        labels = [build.label for build in builds] or list(ends)
        walk = Walk(self.signal, line, patient=True)
        done = walk.require([0, len(line) - 1], f"is an end of the search through {name}") and walk.search()
        self.blame.shown += [line[at] for step in walk.steps for at in (step.before, step.after)]
        if not done:
            raise Unanswered
        if not walk.steps:
            self.blame.remarks.append(f"The dependencies matter, but {' and '.join(needed)} alone do not explain it.")
            return
        step = walk.steps[0]
        self.blame.culprit = Culprit(
            kind="dependency",
            package=name,
            good=labels[step.before],
            bad=labels[step.after],
            together_with=tuple(f"{other} {self.now[other]}" for other in others),
            confidence=step.confidence,
        )
        if skipped := labels[step.before + 1 : step.after]:
            self.blame.remarks.append(f"{name} {', '.join(skipped[:6])} in between gave no evidence.")

    def _smallest(self, base: Candidate, kept: list[str], suspects: list[str]) -> list[str]:
        """Those of `suspects` that must join `kept` on the bad side's versions. All of them together do."""
        if len(suspects) == 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        for half in (first, second):
            if self._like_bad(self._mixed(base, kept + half)):
                return self._smallest(base, kept, half)
        from_first = self._smallest(base, kept + second, first)
        return from_first + self._smallest(base, kept + from_first, second)

    def _like_bad(self, candidate: Candidate) -> bool | None:
        """None where it gives no evidence."""
        walk = Walk(self.signal, [self.good, candidate, self.bad], confirm=1)
        if not (walk.require([1], "swaps dependencies between the good and the bad side") and walk.search()):
            raise Unanswered
        if 1 not in walk.samples or not walk.steps:
            return None
        return max(walk.steps, key=lambda step: step.rising).after == 1

    def _mixed(self, base: Candidate, as_bad: Sequence[str], pinned: Versions | None = None) -> Candidate:
        """Versions are preferences, so that one which the package forbids stays as it must."""
        versions = {**self.now, **self.was, **{name: self.now[name] for name in as_bad}, **(pinned or {})}
        versions = {name: version for name, version in versions.items() if name not in self.own}
        environment = self._environment(base)
        python = versions.pop(PYTHON)
        flavour = environment.wheel and (environment.wheel.version.partition("+")[2] or None)
        wheel = choose_wheel(base.build, minor_of(python) or 0, base.trial.device, None, plain=not flavour)
        if python == self._installed(base)[PYTHON] or not (wheel or environment.source):
            python, wheel = self._installed(base)[PYTHON], None
        loosened = [
            name_of(line) if name_of(line) in self.moved and line not in self._paired(base) else line
            for line in environment.requires
        ]
        own = self._installed(base)
        changed = [f"{name} {v}" for name, v in {PYTHON: python, **versions}.items() if own.get(name, v) != v]
        if pinned:  # rows of the table, so named by all that differs from the good side
            changed = [f"{name} {v}" for name, v in {**{name: self.now[name] for name in as_bad}, **pinned}.items()]
        return base.twisted(
            f"with {', '.join(changed) or 'its own dependencies'}{' swapped in' * (not pinned)}",
            python=python,
            wheel=wheel.file if wheel else environment.wheel,
            requires=(*loosened, *(f"{name}=={version}" for name, version in (pinned or {}).items())),
            prefers={name: str(parsed) for name, version in versions.items() if (parsed := version_of(version))},
            spared=(*environment.spared, *versions),
            as_of=environment.as_of,
            lock=None,
        )

    def _paired(self, base: Candidate) -> list[str]:
        """Companions move with the package, and cannot be swapped."""
        return [
            line for line in self._environment(base).requires if name_of(line) in self.inquiry.task.profile.companions
        ]

    def _releases(self, base: Candidate, name: str) -> list[Build]:
        """From the good side's version to the bad side's, in either direction."""
        was, now = version_of(self.was[name]), version_of(self.now[name])
        for index in self._environment(base).indexes if was and now else ():
            catalog = self.inquiry.ask(Builds(listing=Listing(package=name, index=index)))
            if catalog.releases and was and now:
                between = [
                    build
                    for build in stable_releases(catalog)
                    if build.wheels and min(was, now) < (version_of(build.label) or was) < max(was, now)
                ]
                ends = [Build(label=versions[name], kind="release") for versions in (self.was, self.now)]
                return [ends[0], *(between if was < now else between[::-1]), ends[1]]
        return []

    def _swappable(self, side: Candidate) -> bool:
        environment = self._environment(side)
        return not environment.conda and not environment.interpreter

    def _environment(self, side: Candidate) -> Environment:
        return self.inquiry.records_of(side.trial)[0].environment

    def _packages(self, side: Candidate) -> Sequence[Package]:
        return self.signal.evidence(side.trial)[0].packages

    def _installed(self, side: Candidate) -> dict[str, str]:
        result = self.signal.evidence(side.trial)[0]
        versions = {str(canonicalize_name(package.name)): package.version for package in result.packages}
        return {**versions, PYTHON: ".".join(str(result.python).split(".")[:2])}
