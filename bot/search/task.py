"""What a run is asked to do. With the answers and results, this is all that its finding depends on."""

from typing import Literal, NamedTuple

from pydantic import Field

from bot.builds.listing import PYPI
from bot.builds.profiles import Profile
from bot.recipe.model import Recipe
from runners.contract import Device, Environment, Model, Result

DEFAULT_MAX_PROBES = 1000
DEFAULT_MAX_HOURS = 24


class Trial(NamedTuple):
    """One way of running the recipe. Its repeats differ only in their seed."""

    build: str
    device: Device
    variant: str | None
    twist: str = ""  # how it departs from the build's usual environment


class Record(Model):
    """A probe that was handed to a runner."""

    trial: Trial
    repeat: int
    reason: str
    environment: Environment
    result: Result | None = None


class PullRequest(Model):
    """A change to check against its merge base."""

    base: str
    head: str
    ref: str | None = None


class Task(Model):
    mode: Literal["run", "bisect", "check"] = "run"
    recipe: Recipe
    name: str | None = None
    profile: Profile = Profile()
    default_index: str = PYPI
    seed: int = 0
    proposal: PullRequest | None = None
    auto_bisect: bool = False
    private: bool = False  # runners may not fetch the repository themselves
    web_url: str | None = None  # of the repository, for links
    max_probes: int = DEFAULT_MAX_PROBES
    max_hours: float = DEFAULT_MAX_HOURS
    replays: list[tuple[Trial, Environment]] = Field(default_factory=list)  # exact environments of an earlier run
