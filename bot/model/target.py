"""What a probe runs on, and the record of one that was handed out."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bot.builds.model import Build
from bot.reasons import Reason, Worded
from bot.recipe.model import NamedEnvironment
from runners.contract import Device, Environment, Model, Result, Template
from runners.cuda import Number

TODAY = "today"
ShortCut = Literal["forks", "usual_surroundings"]
Versions = tuple[tuple[str, str], ...]  # (package, version)


class Override(Worded):
    """How a target departs from the usual way to run its build."""

    day: str | None = None  # dependencies are those of this day, or of TODAY
    swapped: Versions | None = None  # these come from the other side of a boundary
    pinned: Versions = ()  # these are set exactly; all else is as on the good side
    added: tuple[str, ...] = ()  # optional packages that nobody named
    saves: bool = False  # it runs the half of a report that saves files
    saved_by: str | None = None  # it loads this build's files, and not those of the release that the report names
    locates: str | None = None  # the place of a compiled call, whose wrong stage is looked for
    binaries: str | None = None  # its Python is laid over this release or nightly
    same_seed: bool = False
    traced: bool = False  # `repro.watch` records each layer
    smaller: bool = False  # its script is a cut-down one, which checks itself
    batch: int = 0  # of many such scripts, counted from 1


@dataclass(frozen=True)
class Target:
    """One way to run a script. Its repeats differ only in their seed."""

    build: str
    device: Device = "cpu"
    variant: str | None = None
    override: Override | None = None
    script: str | None = None  # None: the recipe's own

    @property
    def row(self) -> "Target":
        """As a finding's row names it: all rows have one script."""
        return replace(self, script=None)


@dataclass(frozen=True)
class Candidate:
    """A target that a search may probe, with all that is needed to install it."""

    target: Target
    build: Build
    python: str | None = None
    reported: bool = False  # the reporter had this build, so the report's pins apply as they are
    cuda: Number | None = None  # the flavour that its neighbours share
    base: str | None = None  # for a stranger's commit: the trusted one that it is proposed against
    template: Template | None = None
    named: NamedEnvironment | None = None
    exact: Environment | None = None  # leaves nothing to choose
    changes: dict[str, Any] = field(default_factory=dict)  # the environment's fields that the override sets

    @property
    def kind(self) -> str:
        return "environment" if self.named else self.build.kind

    @property
    def as_built(self) -> "Candidate":
        """A commit with a wheel of its own, and the dependencies of its day."""
        return replace(self, template=None)

    def on(self, device: Device, variant: str | None) -> "Candidate":
        return replace(self, target=replace(self.target, device=device, variant=variant))

    def overridden(self, override: Override, **changes: Any) -> "Candidate":
        return replace(self, target=replace(self.target, override=override), changes={**self.changes, **changes})


class Record(Model):
    """A probe that was handed to a runner."""

    target: Target
    repeat: int
    purpose: Reason
    environment: Environment
    covers: bool = False  # it records which lines run
    packaged: bool = False  # it was planned once templates had been given up
    forks: bool = False  # it may run in a fork of a warm process
    given_up: tuple[ShortCut, ...] = ()  # by the time that it was planned
    round: int = 0  # of the draft whose script it runs
    result: Result | None = None

    @property
    def overlaid(self) -> bool:
        return bool(self.result and self.result.overlaid)

    @property
    def flavour(self) -> str | None:
        """Of CUDA, as its runner chose it."""
        installed = {(each.name, each.version) for each in self.result.packages} if self.result else set()
        return next(
            (each.cuda for each in self.environment.flavours if (each.wheel.name, each.wheel.version) in installed),
            None,
        )

    @property
    def locked(self) -> Environment:
        """Exactly what it ran on, whatever the index says by now."""
        if not self.result or self.environment.interpreter:
            return self.environment
        return self.environment.model_copy(update={"lock": self.result.packages})
