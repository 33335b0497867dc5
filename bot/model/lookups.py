"""What a search needs to know besides results. The engine looks it up, once, and the answer is stored."""

import hashlib
from typing import ClassVar, Generic, Literal, TypeVar

from bot.builds.model import Aftermath, Catalog, Changes, History, Revision, Weighed
from bot.builds.releases.listing import Listing
from runners.contract import Device, Model, Pretrained

Answer = TypeVar("Answer", bound=Model)


class Lookup(Model, Generic[Answer]):
    kind: ClassVar[str]  # stored, in the key of each answer

    @property
    def key(self) -> str:
        asked = self.model_dump_json(exclude_defaults=True)  # so a field added later leaves old keys valid
        return f"{self.kind}:{hashlib.sha256(asked.encode()).hexdigest()[:16]}"


class Builds(Lookup[Catalog]):
    kind = "builds"
    listing: Listing


class Commits(Lookup[History]):
    kind = "commits"
    repo: str
    old: Revision
    new: Revision
    ref: str | None = None
    ends_only: bool = False
    nightly_subject: str | None = None
    seconds: float | None = None  # to fetch the repository in


def head_of(repo: str, seconds: float | None = None) -> Commits:
    """The default branch's newest commit."""
    return Commits(repo=repo, old=Revision(name="HEAD"), new=Revision(name="HEAD"), seconds=seconds)


class Suspects(Lookup[Weighed]):
    kind = "suspects"
    repo: str
    old: str
    new: str
    coverage: tuple[str | None, str | None]  # of each
    frames: tuple[tuple[str, str], ...] = ()  # the files and functions of the traceback
    text: str = ""  # the error and the script


class ChangesThatRan(Lookup[Changes]):
    kind = "changes"
    repo: str
    old: str
    new: str
    coverage: tuple[str | None, str | None]


class Afterwards(Lookup[Aftermath]):
    kind = "aftermath"
    repo: str
    old: str  # the two sides of a change
    new: str
    start: str  # of the range
    ends: tuple[str, ...]  # the first that descends from `new` counts
    coverage: tuple[str, ...] = ()


class Native(Model):
    files: tuple[str, ...] = ()  # that differ between the two ends, and need a compiler or a generator
    python_only: tuple[str, ...] = ()  # the first parents that bring in no change of such a file
    authored: tuple[str, ...] = ()  # the commits that make those changes, on any branch, oldest first
    problem: str | None = None


class NativeChanges(Lookup[Native]):
    kind = "native"
    repo: str
    old: str
    new: str
    generators: tuple[str, ...] = ()


class Nearest(Model):
    label: str | None = None
    commit: str | None = None  # that it was made from
    differing: int = 0  # native files
    problem: str | None = None


class NearestWheel(Lookup[Nearest]):
    kind = "nearest"
    repo: str
    commit: str
    releases: tuple[Revision, ...]  # the nearest in time first
    nightlies: tuple[Revision, ...]
    generators: tuple[str, ...] = ()


class Archive(Model):
    blob: str | None = None
    problem: str | None = None


class PrivateTree(Lookup[Archive]):
    kind = "tree"
    repo: str
    commit: str
    base: str | None = None


class HubModel(Lookup[Pretrained]):
    kind = "hub"
    name: str
    revision: str


class Offer(Model):
    offered: bool
    cuda_driver: str | None = None
    gpus: int | None = None  # the most that one runner has


class Runners(Lookup[Offer]):
    kind = "runners"
    device: Device


class Difference(Model):
    """Between two tensors of one name."""

    name: str
    kind: Literal["equal", "rounding", "bug", "nan", "inf", "shape", "dtype"]
    detail: str = ""
    elements: int = 0
    mismatched_share: float = 0
    max_absolute: float = 0
    max_relative: float = 0
    rtol: float = 0  # the tolerance that was applied
    atol: float = 0
    passing_rtol: float = 0  # the smallest that passes with `atol` as it is
    passing_atol: float = 0  # the smallest that passes with `rtol` as it is
    distances: tuple[float, float] | None = None  # each side's largest error against float64
    culpable: Literal["first", "second"] | None = None  # the side that float64 shows to be wrong

    @property
    def beyond_rounding(self) -> bool:
        return self.kind not in ("equal", "rounding")


class Differences(Model):
    tensors: tuple[Difference, ...] = ()
    problem: str | None = None


class Recorded(Lookup[Differences]):
    kind = "tensors"
    first: str
    second: str
    tolerance: tuple[float, float] | None = None
    precision: str | None = None  # the half precision that one side was asked to compute in


class Divergence(Model):
    """The first module that `repro.watch` saw leave the reference."""

    module: str | None = None
    module_type: str | None = None
    what: str | None = None  # output, buffer NAME, or gradient of NAME
    mode: str | None = None
    difference: Difference | None = None
    compared: int = 0


class Traced(Lookup[Divergence]):
    kind = "layers"
    reference: str
    suspect: str


class Lines(Model):
    lines: tuple[str, ...] = ()


class Printed(Lookup[Lines]):
    """A long output, condensed for comparing."""

    kind = "output"
    blob: str
    versions: tuple[str, ...]


class Message(Model):
    role: Literal["system", "user", "assistant"]
    content: str


class Reply(Model):
    text: str = ""
    model: str = ""
    tokens: int = 0
    problem: str | None = None


class Drafting(Lookup[Reply]):
    """Asks a language model for a script."""

    kind = "draft"
    round: int
    messages: tuple[Message, ...]
    spent: int  # tokens, in the earlier rounds

    @property
    def key(self) -> str:
        """Free of the wording, so that a stored draft is found by any later release."""
        return f"{self.kind}:{self.round}"


ANSWER_TYPES: dict[str, type[Model]] = {
    Builds.kind: Catalog,
    Commits.kind: History,
    Suspects.kind: Weighed,
    ChangesThatRan.kind: Changes,
    Afterwards.kind: Aftermath,
    NativeChanges.kind: Native,
    NearestWheel.kind: Nearest,
    PrivateTree.kind: Archive,
    HubModel.kind: Pretrained,
    Runners.kind: Offer,
    Recorded.kind: Differences,
    Printed.kind: Lines,
    Traced.kind: Divergence,
    Drafting.kind: Reply,
}


def answer_type(key: str) -> type[Model]:
    return ANSWER_TYPES[key.partition(":")[0]]
