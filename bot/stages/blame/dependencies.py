"""When a good and a bad environment differ in more than the package, swaps them down to what matters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from bot.builds.pythons import minor_of
from bot.builds.releases.listing import Listing
from bot.builds.releases.selection import stable_releases, version_of
from bot.builds.surroundings import choose_wheel
from bot.model.finding import Culprit, PackageChange
from bot.model.lookups import Builds
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate, Override
from bot.oracles.oracle import Oracle
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.targets.loaded import never_loaded
from bot.targets.requirements import cuda_driver
from bot.verdict.facts import Cause
from runners.contract import Environment
from runners.known import requirement_name

PYTHON = "python"


def search_dependencies(oracle: Oracle, good: Candidate, bad: Candidate) -> Step[Cause]:
    swaps = _Swaps(oracle, good, bad)
    found = swaps.search()
    return once(replace(found.value or Cause(), changes=swaps.changes), found)


def search_between_commits(oracle: Oracle, parent: Candidate, commit: Candidate, *, fixes: bool) -> Step[Cause]:
    """Dependencies move with the commits' days. One that the commit itself lets in is the commit's doing."""
    found = search_dependencies(oracle, *((commit, parent) if fixes else (parent, commit)))
    if isinstance(found, Need) or not found.value.culprit:
        return found
    day = commit.build.date
    if parent.build.date != day:
        parent = parent.overridden(Override(day=str(day)[:10]), as_of=day)
        on_one_day = read(oracle, [parent, commit], said_to_differ=True)
        if need := require(on_one_day, [0], reason("other_day")) or narrow(on_one_day):
            return once(found.value, need)
        if not on_one_day.points:
            return found
    return Done(Cause(changes=found.value.changes))


class _Swaps:
    def __init__(self, oracle: Oracle, good: Candidate, bad: Candidate) -> None:
        self.oracle = oracle
        self.good, self.bad = good, bad
        self.was, self.now = self._installed(good), self._installed(bad)
        self.own: set[str] = {canonicalize_name(self._environment(side).package or "") for side in (good, bad)}
        built = [side for side in (good, bad) if self._environment(side).source]
        self.own |= {each.name for side in built for each in oracle.usable(side.target)[0].packages if not each.url}
        bundled = () if bad.kind == "environment" else oracle.evidence.task.profile.bundled
        idle = never_loaded(oracle.evidence, good) & never_loaded(oracle.evidence, bad)
        changed = sorted(name for name in {*self.was, *self.now} if self.was.get(name) != self.now.get(name))
        unused = idle | {name for name in changed if name.startswith(bundled) and bad.target.device != "cuda"}
        self.changes = tuple(
            PackageChange(package=name, good=self.was.get(name), bad=self.now.get(name), unused=name in unused)
            for name in changed
        )
        self.moved = [each.package for each in self.changes if each.good and each.bad]
        self.moved = [name for name in self.moved if name not in self.own | idle and not name.startswith(bundled)]

    def search(self) -> Step[Cause | None]:
        named = self.bad.kind == "environment"
        bases = [side for side in (self.bad, self.good) if self._swappable(side)]
        if not self.moved or not bases:
            return Done(Cause(remarks=(reason("same_versions"),)) if named and not self.moved else None)
        for base in bases:
            # The package stays as it is on this side, and all else is taken from the other.
            swapped = self._mixed(base, [] if base is self.bad else self.moved)
            like_bad = self._like_bad(swapped)
            if isinstance(like_bad, Need):
                return like_bad
            if like_bad.value == (base is self.good):
                return self._narrow(base)
            other = self.was if base is self.bad else self.now
            if like_bad.value is not None and all(self._installed(swapped).get(n) == other[n] for n in self.moved):
                break
        return Done(Cause(remarks=(reason("build_itself"),)) if named else None)

    def _narrow(self, base: Candidate) -> Step[Cause | None]:
        smallest = self._smallest(base, [], self.moved)
        if isinstance(smallest, Need):
            return smallest
        needed = smallest.value
        name = next((name for name in needed if name != PYTHON), PYTHON)
        others = [other for other in needed if other != name]
        releases = self._releases(base, name)
        if isinstance(releases, Need):
            return releases
        line = [self._mixed(base, others, {name: label}) for label in releases.value]
        line = line or [self._mixed(base, others), self._mixed(base, needed)]
        labels = releases.value or [self.was[name], self.now[name]]
        found = read(self.oracle, line, said_to_differ=True)
        if need := require(found, [0, len(line) - 1], reason("dependency_end", package=name)) or narrow(found):
            return need
        if not found.points:
            return Done(Cause(remarks=(reason("dependencies_unexplained", packages=needed),)))
        point = found.points[0]
        culprit = Culprit(
            kind="dependency",
            package=name,
            good=labels[point.before],
            bad=labels[point.after],
            together_with=tuple(f"{other} {self.now[other]}" for other in others),
            confidence=point.confidence,
        )
        skipped = labels[point.before + 1 : point.after][:6]
        remarks = (reason("releases_skipped", package=name, versions=skipped),) if skipped else ()
        sides = tuple(line[at] for each in found.points for at in (each.before, each.after))
        return Done(Cause(culprit, remarks, dependency_sides=sides))

    def _smallest(self, base: Candidate, kept: list[str], suspects: list[str]) -> Need[None] | Done[list[str]]:
        """Those of `suspects` that must join `kept` on the bad side's versions. All of them together do."""
        if len(suspects) == 1:
            return Done(suspects)
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        for half in (first, second):
            like_bad = self._like_bad(self._mixed(base, kept + half))
            if isinstance(like_bad, Need):
                return like_bad
            if like_bad.value:
                return self._smallest(base, kept, half)
        from_first = self._smallest(base, kept + second, first)
        if isinstance(from_first, Need):
            return from_first
        from_second = self._smallest(base, kept + from_first.value, second)
        return from_second if isinstance(from_second, Need) else Done(from_first.value + from_second.value)

    def _like_bad(self, candidate: Candidate) -> Need[None] | Done[bool | None]:
        """None where it gives no evidence."""
        found = read(self.oracle, [self.good, candidate, self.bad], confirm=1)
        if need := require(found, [1], reason("swap")) or narrow(found):
            return need
        if 1 not in found.seen or not found.points:
            return Done(None)
        return Done(max(found.points, key=lambda point: point.rising).after == 1)

    def _mixed(self, base: Candidate, as_bad: Sequence[str], pinned: Mapping[str, str] | None = None) -> Candidate:
        """Versions are preferences, so that one which the package forbids stays as it must."""
        moved = {**{name: self.now[name] for name in as_bad}, **(pinned or {})}
        versions = {name: each for name, each in {**self.now, **self.was, **moved}.items() if name not in self.own}
        environment, own = self._environment(base), self._installed(base)
        python = versions.pop(PYTHON)
        flavour = environment.wheel and (environment.wheel.version.partition("+")[2] or None)
        device = base.target.device
        wheel = choose_wheel(
            base.build, minor_of(python) or 0, device, cuda_driver(self.oracle.evidence, device), plain=not flavour
        )
        if python == own[PYTHON] or not (wheel or environment.source):
            python, wheel = own[PYTHON], None
        # Companions move with the package, and cannot be swapped.
        swappable = set(self.moved) - set(self.oracle.evidence.task.profile.companions)
        loosened = [
            requirement_name(line) if requirement_name(line) in swappable else line for line in environment.requires
        ]
        others = {PYTHON: python, **{name: each for name, each in versions.items() if name in self.moved}}
        swapped = [(name, each) for name, each in others.items() if own.get(name, each) != each]
        return base.overridden(
            Override(pinned=tuple(moved.items())) if pinned else Override(swapped=tuple(swapped)),
            python=python,
            wheel=wheel.file if wheel else environment.wheel,
            requires=(*loosened, *(f"{name}=={version}" for name, version in (pinned or {}).items())),
            prefers={name: str(parsed) for name, version in versions.items() if (parsed := version_of(version))},
            spared=(*environment.spared, *versions),
            as_of=environment.as_of,
            lock=None,
        )

    def _releases(self, base: Candidate, name: str) -> Need[None] | Done[list[str]]:
        """From the good side's version to the bad side's, in either direction."""
        was, now = version_of(self.was[name]), version_of(self.now[name])
        if name == PYTHON or not was or not now:
            return Done([])
        for index in self._environment(base).indexes:
            catalog = self.oracle.evidence.ask(Builds(listing=Listing(package=name, index=index)))
            if isinstance(catalog, Need):
                return catalog
            if catalog.value.releases:
                labels = [build.label for build in stable_releases(catalog.value) if build.wheels]
                between = [label for label in labels if min(was, now) < (version_of(label) or was) < max(was, now)]
                return Done([self.was[name], *(between if was < now else between[::-1]), self.now[name]])
        return Done([])

    def _swappable(self, side: Candidate) -> bool:
        environment = self._environment(side)
        return not environment.conda and not environment.interpreter

    def _environment(self, side: Candidate) -> Environment:
        return self.oracle.evidence.records_of(side.target)[0].environment

    def _installed(self, side: Candidate) -> dict[str, str]:
        result = self.oracle.usable(side.target)[0]
        versions = {str(canonicalize_name(package.name)): package.version for package in result.packages}
        return {**versions, PYTHON: ".".join(str(result.python).split(".")[:2])}
