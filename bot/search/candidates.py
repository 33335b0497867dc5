"""FairQueue builds into candidates: each with a Python, a wheel or a source, and dependencies of its own day."""

from collections.abc import Sequence

from bot.builds import environment as environments
from bot.builds.listing import listing_for
from bot.builds.model import Build, Catalog, Revision, Wheel
from bot.builds.pythons import choose_pythons, minor_of
from bot.builds.selection import find
from bot.recipe.model import NamedEnvironment
from bot.search.inquiry import Candidate, Inquiry, Unbuildable
from bot.search.questions import Builds, Commits, PrivateTree, Runners
from bot.search.task import Trial
from runners.contract import Device, Environment, Source


class Candidates:
    """For one device and variant."""

    def __init__(self, inquiry: Inquiry, device: Device, variant: str | None) -> None:
        self.inquiry = inquiry
        self.task = inquiry.task
        self.recipe = inquiry.recipe
        self.device = device
        self.variant = variant

    def catalog(self, *, nightlies: bool, index: str | None = None) -> Catalog:
        recipe, profile = self.recipe, self.task.profile
        flavours = ["cpu"]
        if "cuda" in recipe.devices:
            known = profile.flavour_indexes | profile.nightly_indexes
            flavours += [flavour for flavour in known if environments.fits_driver(flavour, self._driver("cuda"))]
        recipe = recipe.model_copy(update={"index": index}) if index else recipe
        listing = listing_for(recipe, profile, self.task.default_index, flavours, nightlies=nightlies)
        return self.inquiry.ask(Builds(listing=listing))

    def wheels(
        self, builds: Sequence[Build], reported: str | None = None, python: str | None = None
    ) -> list[Candidate]:
        recipe = self.recipe
        minors = choose_pythons(builds, python or recipe.hints.python, recipe.script)
        return [
            self._wheel(build, recipe.python or f"3.{minor}", build.label == reported)
            for build, minor in zip(builds, minors, strict=True)
        ]

    def commits(self, builds: Sequence[Build], python: str | None = None) -> list[Candidate]:
        recipe = self.recipe
        # With nothing to resolve, the commit's day does not matter and the runner's own Python will do.
        if not python and (not recipe.build or recipe.requires or recipe.hints.packages):
            python = f"3.{choose_pythons(builds[-1:], recipe.hints.python, recipe.script)[0]}"
        base = builds[0].label if self.task.proposal else None
        return [self._commit(build, recipe.python or python, base if at else None) for at, build in enumerate(builds)]

    def named(self, name: str, spec: NamedEnvironment) -> Candidate:
        recipe = self.recipe
        python = spec.python or recipe.python
        if spec.conda or spec.interpreter:
            fixed = Environment(package=recipe.package, python=python, conda=spec.conda, interpreter=spec.interpreter)
            return Candidate(self._trial(name), Build(label=name, kind="environment"), lambda *_: fixed)
        if spec.commit:
            revision = Revision(name=spec.commit)
            history = self.inquiry.ask(Commits(repo=str(recipe.repo), old=revision, new=revision))
            build = history.commits[0] if history.commits else None
            inner = build and self.commits([build], python)[0]
            problem = history.problem
        else:
            pins = [
                line
                for line in spec.requires
                if environments.name_of(line) == environments.name_of(recipe.package or "x")
            ]
            version = spec.version or next((pin.partition("==")[2] for pin in pins), None)
            version = version or next(iter(recipe.versions), None) or recipe.hints.version or "latest"
            catalog = self.catalog(nightlies=version == "nightly", index=spec.index)
            build = find(catalog, version)
            inner = build and self._wheel(
                build, python or f"3.{choose_pythons([build], None, recipe.script)[0]}", False
            )
            problem = catalog.problem or f"the index does not list {recipe.package} {version}"
        if not inner:
            return self._wheel(Build(label=name, kind="environment", problem=problem), "3.0", False)

        def environment(device: Device, variant: str | None) -> Environment:
            base = inner.environment_for(device, variant)
            own = [line for line in spec.requires if not base.wheel or environments.name_of(line) != base.wheel.name]
            names = set(map(environments.name_of, own))
            requires = (*(line for line in base.requires if environments.name_of(line) not in names), *own)
            indexes = tuple(dict.fromkeys(filter(None, (spec.index, *base.indexes))))
            return base.model_copy(update={"requires": requires, "indexes": indexes, "python": python or base.python})

        labelled = inner.build.model_copy(update={"label": name, "kind": "environment"})
        return Candidate(self._trial(name), labelled, environment, inner.wheel_for)

    def _trial(self, label: str) -> Trial:
        return Trial(label, self.device, self.variant)

    def _driver(self, device: Device) -> str | None:
        return self.inquiry.ask(Runners(device=device)).cuda_driver if device == "cuda" else None

    def _surroundings(self, build: Build, device: Device, variant: str | None, reported: bool) -> Environment:
        extra = self.recipe.variants[variant].requires if variant else ()
        return environments.surroundings(self.recipe, self.task.profile, build, device, extra, reported=reported)

    def _indexes(self, first: str | None = None) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (first, self.recipe.index, self.task.default_index))))

    def _wheel(self, build: Build, python: str, reported: bool) -> Candidate:
        def wheel_for(device: Device) -> Wheel:
            if build.problem or not build.wheels:
                raise Unbuildable(build.problem or "it has no wheel for this platform")
            plain = environments.needs_plain_wheel(self.recipe, self.task.profile, device)
            wheel = environments.choose_wheel(build, minor_of(python) or 0, device, self._driver(device), plain=plain)
            if not wheel:
                raise Unbuildable(f"it has no wheel for Python {python}{' and this GPU' * (device == 'cuda')}")
            return wheel

        def environment(device: Device, variant: str | None) -> Environment:
            wheel = wheel_for(device)
            own = {"python": python, "wheel": wheel.file, "as_of": wheel.uploaded, "package": wheel.file.name}
            surroundings = self._surroundings(build, device, variant, reported)
            return surroundings.model_copy(update={**own, "indexes": self._indexes(wheel.index)})

        return Candidate(self._trial(build.label), build, environment, wheel_for)

    def _commit(self, build: Build, python: str | None, base: str | None) -> Candidate:
        """`base` is given for a stranger's commit."""

        def environment(device: Device, variant: str | None) -> Environment:
            repo, proposal = str(self.recipe.repo), self.task.proposal
            archive = None
            if self.task.private:
                tree = self.inquiry.ask(PrivateTree(repo=repo, commit=build.label, base=base))
                if not (archive := tree.blob):
                    raise Unbuildable(tree.problem)
            ref = proposal.ref if proposal and base else None
            source = Source(repo=repo, commit=build.label, build=self.recipe.build, ref=ref, base=base, archive=archive)
            own = {"python": python, "source": source, "as_of": build.date, "indexes": self._indexes()}
            return self._surroundings(build, device, variant, False).model_copy(update=own)

        def archive_for(_: Device) -> None:
            """Only looks at what is known: asking would archive every commit of the line."""
            question = PrivateTree(repo=str(self.recipe.repo), commit=build.label, base=base)
            if problem := getattr(self.inquiry.answers.get(question.key), "problem", None):
                raise Unbuildable(problem)

        return Candidate(self._trial(build.label), build, environment, archive_for if self.task.private else None)
