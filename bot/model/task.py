"""What a run is asked to do. With the answers and results, this is all that its finding depends on."""

from typing import Literal

from pydantic import Field

from bot.builds.releases.listing import PYPI
from bot.libraries.profile import Profile
from bot.model.target import Target
from bot.recipe.model import Recipe
from bot.recipe.patch import Patch
from runners.contract import Environment, Model

DEFAULT_MAX_PROBES = 1000
DEFAULT_MAX_HOURS = 24
DEFAULT_MAIN_SECONDS = 300
DEFAULT_MINIMIZE_SECONDS = 600


class PullRequest(Model):
    """A change to check against its merge base."""

    base: str
    head: str
    ref: str | None = None


class Issue(Model):
    repository: str
    number: int


class Task(Model):
    mode: Literal["run", "bisect", "check"] = "run"
    recipe: Recipe
    name: str | None = None
    issue: Issue | None = None  # where the command line read it from one
    profile: Profile = Profile()
    default_index: str = PYPI
    seed: int = 0
    pull_request: PullRequest | None = None
    patch: Patch | None = None  # makes one more build of the newest
    auto_bisect: bool = False
    minimize: Literal["asked", "automatic"] | None = None  # only one that was asked for says why it cannot be done
    minimize_seconds: float = DEFAULT_MINIMIZE_SECONDS  # of all runners together
    swept: bool = False  # one of many, which are served build by build
    guided: bool = True  # off to replay a bisect that went along first parents, as its verdict names those
    watching: bool = False  # it only asks whether anything has changed since the last night
    commits: tuple[str, str] | None = None  # for a watch on main: the last that it ran, and the newest
    main_seconds: float = 0  # to fetch and to build main in, where `versions` is not given; 0 leaves it out
    private: bool = False  # runners may not fetch the repository themselves
    web_url: str | None = None  # of the repository, for links
    max_probes: int = DEFAULT_MAX_PROBES
    max_hours: float = DEFAULT_MAX_HOURS
    replays: list[tuple[Target, Environment]] = Field(default_factory=list)  # exact environments of an earlier run
