"""Turns builds into candidates: each with a Python that suits it and its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.builds.model import Build, Catalog, History, Revision
from bot.builds.pythons import choose_pythons
from bot.builds.releases.listing import listing_for
from bot.builds.releases.selection import find
from bot.builds.surroundings import flavour_to_hold
from bot.model.evidence import Evidence
from bot.model.lookups import Builds, Commits
from bot.model.need import Done, Need
from bot.model.target import Candidate, Override, Target
from bot.recipe.model import NamedEnvironment
from bot.targets.lines import CommitLine
from bot.targets.requirements import cuda_driver, wheels_for_gpu
from bot.targets.templates import template_for
from runners.contract import Device, Environment
from runners.cuda import fits_driver
from runners.known import requirement_name


@dataclass(frozen=True)
class Candidates:
    """Makes those of one device, variant and script."""

    evidence: Evidence
    device: Device
    variant: str | None
    script: str | None = None

    def catalog(self, *, nightlies: bool, index: str | None = None) -> Need[None] | Done[Catalog]:
        task, recipe = self.evidence.task, self.evidence.recipe
        driver = cuda_driver(self.evidence, "cuda")
        flavours = ["cpu"]
        if "cuda" in recipe.devices:
            known = task.profile.flavour_indexes | task.profile.nightly_indexes
            flavours += [flavour for flavour in known if fits_driver(flavour, driver)]
        recipe = recipe.model_copy(update={"index": index}) if index else recipe
        listing = listing_for(recipe, task.profile, task.default_index, flavours, nightlies=nightlies, driver=driver)
        return self.evidence.ask(Builds(listing=listing))

    def history(self, old: Revision, new: Revision) -> Need[None] | Done[History]:
        task = self.evidence.task
        subject = task.profile.nightly_subject
        return self.evidence.ask(Commits(repo=str(task.recipe.repo), old=old, new=new, nightly_subject=subject))

    def wheels(
        self, builds: Sequence[Build], reported: str | None = None, python: str | None = None
    ) -> list[Candidate]:
        recipe = self.evidence.recipe
        minors = choose_pythons(builds, python or recipe.hints.python, recipe.script)
        line = [
            Candidate(self._target(build.label), build, recipe.python or f"3.{minor}", build.label == reported)
            for build, minor in zip(builds, minors, strict=True)
        ]
        if self.device != "cuda":
            return line
        held = flavour_to_hold([wheels_for_gpu(self.evidence, each) for each in line])
        return [replace(each, cuda=held) for each in line]

    def commits(
        self,
        builds: Sequence[Build],
        python: str | None = None,
        release: Build | None = None,
        like: Candidate | None = None,
    ) -> CommitLine:
        """`release` was made from the last of them. With `like`, they are made as that commit is."""
        if like and like.build.over:
            return CommitLine(builds, partial(self._laid, like))
        recipe = self.evidence.recipe
        # With nothing to resolve, the commit's day does not matter and the runner's own Python will do.
        if not python and (not recipe.build or recipe.requires or recipe.hints.packages):
            python = f"3.{choose_pythons(builds[-1:], recipe.hints.python, recipe.script)[0]}"
        base = builds[0].label if self.evidence.task.pull_request else None
        python = recipe.python or python
        template = like.template if like else template_for(self.evidence, len(builds), builds[-1], release, python)

        def candidate(build: Build) -> Candidate:
            proposed_against = None if build.label == base else base
            return Candidate(self._target(build.label), build, python, base=proposed_against, template=template)

        return CommitLine(builds, candidate)

    def named(self, name: str, spec: NamedEnvironment) -> Need[None] | Done[Candidate]:
        recipe = self.evidence.recipe
        python = spec.python or recipe.python
        bare = Candidate(self._target(name), Build(label=name, kind="environment"), python, named=spec)
        if spec.conda or spec.interpreter:
            exact = Environment(package=recipe.package, python=python, conda=spec.conda, interpreter=spec.interpreter)
            return Done(replace(bare, exact=exact))
        if spec.commit:
            revision = Revision(name=spec.commit)
            history = self.evidence.ask(Commits(repo=str(recipe.repo), old=revision, new=revision))
            if isinstance(history, Need):
                return history
            build, problem = next(iter(history.value.commits), None), history.value.problem
            python = python or (self.commits([build])[0].python if build else None)
        else:
            pins = [line for line in spec.requires if requirement_name(line) == requirement_name(recipe.package or "x")]
            version = spec.version or next((pin.partition("==")[2] for pin in pins), None)
            version = version or next(iter(recipe.versions), None) or recipe.hints.version or "latest"
            catalog = self.catalog(nightlies=version == "nightly", index=spec.index)
            if isinstance(catalog, Need):
                return catalog
            build = find(catalog.value, version)
            problem = catalog.value.problem or f"the index does not list {recipe.package} {version}"
            python = python or (f"3.{choose_pythons([build], None, recipe.script)[0]}" if build else None)
        return Done(replace(bare, build=build or bare.build.model_copy(update={"problem": problem}), python=python))

    def _laid(self, like: Candidate, commit: Build) -> Candidate:
        """On the same binaries, with the same dependencies."""
        target = replace(self._target(commit.label), override=Override(binaries=like.build.wheel_label))
        build = commit.model_copy(update={"wheels": like.build.wheels, "over": like.build.over})
        return Candidate(target, build, like.python, like.reported, like.cuda)

    def _target(self, label: str) -> Target:
        return Target(label, self.device, self.variant, script=self.script)
