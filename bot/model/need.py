"""What a stage returns."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bot.model.lookups import Lookup
from bot.model.target import Candidate
from bot.reasons import Reason
from runners.contract import EarlyStopBounds, Screening

T = TypeVar("T", covariant=True)
V = TypeVar("V")


@dataclass(frozen=True)
class ProbeRequest:
    candidate: Candidate
    runs: int  # in all, with those that are done or running
    purpose: Reason
    bounds: EarlyStopBounds | None = None
    reference: str | None = None  # for a traced target: the weights and inputs to load
    screening: Screening | None = None


@dataclass(frozen=True)
class Need(Generic[T]):
    """Not yet. `value` is the best so far: it shows as progress, and stands if the budget runs out."""

    value: T
    probes: tuple[ProbeRequest, ...] = ()
    lookups: tuple[Lookup[Any], ...] = ()


@dataclass(frozen=True)
class Done(Generic[T]):
    value: T


Step = Need[T] | Done[T]


def look_up(*lookups: Lookup[Any]) -> Need[None]:
    return Need(None, lookups=lookups)


def gather(*steps: Step[Any] | None) -> Need[None] | None:
    """All that the steps need, in their order."""
    needs = [step for step in steps if isinstance(step, Need)]
    probes = tuple(probe for need in needs for probe in need.probes)
    return Need(None, probes, tuple(lookup for need in needs for lookup in need.lookups)) if needs else None


def once(value: V, *steps: Step[Any] | None) -> Step[V]:
    """`value` is final once the steps need nothing."""
    need = gather(*steps)
    return Need(value, need.probes, need.lookups) if need else Done(value)
