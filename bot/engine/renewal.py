"""Brings what a run has learned up to date, without starting a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.builds.model import MAIN, Catalog, History
from bot.engine.drafting.rounds import plan_with_drafts
from bot.engine.errands import Errand
from bot.engine.lookups.answers import Lookups
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.lookups import Builds, Commits, Lookup, Reply, Runners
from bot.model.target import Record
from bot.model.task import Task
from runners.contract import Model

PERISHABLE = (Builds.kind, Commits.kind, Runners.kind)


@dataclass(frozen=True)
class Learned:
    """What a run can start with."""

    records: Mapping[str, Record] = field(default_factory=dict)  # by probe id
    answers: Mapping[str, Model] = field(default_factory=dict)


NOTHING = Learned()


class Renewal:
    """All tasks that it renews get one list of releases, and one main."""

    def __init__(self, lookups: Lookups, scope: str) -> None:
        self.lookups, self.scope = lookups, scope
        self._listed: dict[str, Model] = {}
        self._errand: Errand | None = None

    def renew(self, task: Task, earlier: Learned = NOTHING) -> tuple[Learned, Finding]:
        """The results that still hold, with today's builds; and what the search makes of them."""
        answers = {key: answer for key, answer in earlier.answers.items() if not _perishes(key, answer)}
        while True:
            heads = {answer.new for answer in answers.values() if isinstance(answer, History)}
            valid = {probe_id: record for probe_id, record in earlier.records.items() if _holds(record, heads)}
            planned = plan_with_drafts(Evidence(task, list(valid.values()), answers), "")
            listings = [lookup for lookup in planned.lookups if isinstance(lookup, Builds | Commits)]
            if not listings:
                return Learned(valid, answers), planned.finding
            answers |= {lookup.key: self._listed.get(lookup.key) or self._list(lookup) for lookup in listings}

    def stop(self) -> None:
        """From another thread. `renew` then raises `Cancelled`."""
        if self._errand:
            self._errand.activity.cancelled.set()

    def _list(self, lookup: Lookup[Any]) -> Model:
        self._errand = Errand(self.lookups, lookup, self.scope)
        answer = self._errand.wait_for_answer()
        if not (isinstance(answer, Catalog) and answer.problem):  # the index may be back for the next task
            self._listed[lookup.key] = answer
        return answer


def _perishes(key: str, answer: Model) -> bool:
    return key.startswith(PERISHABLE) or bool(isinstance(answer, Reply) and answer.problem)


def _holds(record: Record, heads: set[str]) -> bool:
    source = record.environment.source
    moved = record.target.build == MAIN and source and source.commit not in heads
    return bool(record.result and not record.result.transient and not moved)
