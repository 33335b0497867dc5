"""What a search needs to know besides results. Others look it up, once, and the answer is stored."""

import hashlib
from typing import Generic, Literal, TypeVar

from bot.builds.listing import Listing
from bot.builds.model import Catalog, History, Revision
from runners.contract import Device, Model

Answer = TypeVar("Answer", bound=Model)


class Question(Model, Generic[Answer]):
    @property
    def key(self) -> str:
        asked = self.model_dump_json(exclude_defaults=True)  # so a field added later leaves old keys valid
        return f"{type(self).__name__}:{hashlib.sha256(asked.encode()).hexdigest()[:16]}"


class Builds(Question[Catalog]):
    listing: Listing


class Commits(Question[History]):
    repo: str
    old: Revision
    new: Revision
    ref: str | None = None
    ends_only: bool = False
    nightly_subject: str | None = None


class Archive(Model):
    blob: str | None = None
    problem: str | None = None


class PrivateTree(Question[Archive]):
    repo: str
    commit: str
    base: str | None = None


class Offer(Model):
    offered: bool
    cuda_driver: str | None = None


class Runners(Question[Offer]):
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


class Recorded(Question[Differences]):
    first: str
    second: str
    tolerance: tuple[float, float] | None = None


class Divergence(Model):
    """The first module that `repro.watch` saw leave the reference."""

    module: str | None = None
    module_type: str | None = None
    what: str | None = None  # output, buffer NAME, or gradient of NAME
    mode: str | None = None
    difference: Difference | None = None
    compared: int = 0


class Traced(Question[Divergence]):
    reference: str
    suspect: str


ANSWER_TYPES: dict[str, type[Model]] = {
    "Builds": Catalog,
    "Commits": History,
    "PrivateTree": Archive,
    "Runners": Offer,
    "Recorded": Differences,
    "Traced": Divergence,
}
