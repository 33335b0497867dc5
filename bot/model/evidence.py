"""All that a run knows. Reading it has no effect."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from bot.model.lookups import Answer, Lookup
from bot.model.need import Done, Need, look_up
from bot.model.target import Record, ShortCut, Target
from bot.model.task import Task
from bot.recipe.model import Recipe
from runners.contract import Model, Result


@dataclass(frozen=True)
class Evidence:
    task: Task
    records: Sequence[Record] = ()
    answers: Mapping[str, Model] | None = None
    slots: int = 1  # probes that can run at once
    machines: int = 1  # builds that can be made at once without slowing each other
    cached: Set[str] = frozenset()  # the commits, and the addresses of wheels, that some runner has installed
    expired: bool = False
    provisional: bool = False  # a boundary between releases will be borne out by the commits between them
    packaged: bool = False  # each commit gets a wheel and dependencies of its own
    withheld: tuple[str, ...] = ()  # packages that no runner may add; runs from before that do not count
    given_up: tuple[ShortCut, ...] = ()

    def takes(self, short_cut: ShortCut) -> bool:
        return short_cut not in self.given_up

    @property
    def recipe(self) -> Recipe:
        return self.task.recipe

    @property
    def exhausted(self) -> bool:
        """No further probe will start."""
        return self.expired or len(self.records) >= self.task.max_probes

    @cached_property
    def built_whole(self) -> Set[str]:
        """The builds that have been asked for without a template."""
        return {record.target.build for record in self.records if not record.environment.template}

    def needs_own_wheel(self, commit: str) -> bool:
        """Then what it did over a template is no evidence any more."""
        return self.packaged or commit in self.built_whole

    @cached_property
    def _by_target(self) -> dict[Target, list[Record]]:
        by_target: dict[Target, list[Record]] = {}
        for record in self.records:
            superseded = record.overlaid and self.needs_own_wheel(record.target.build)
            if not superseded and record.environment.withheld == self.withheld:
                by_target.setdefault(record.target, []).append(record)
        return by_target

    def records_of(self, target: Target) -> Sequence[Record]:
        return self._by_target.get(target, ())

    def results(self, target: Target) -> list[Result]:
        return [record.result for record in self.records_of(target) if record.result]

    def is_overlaid(self, target: Target) -> bool:
        return any(record.overlaid for record in self.records_of(target))

    def is_running(self, target: Target) -> bool:
        return any(record.result is None for record in self.records_of(target))

    def answer(self, lookup: Lookup[Answer]) -> Answer | None:
        return cast(Answer | None, (self.answers or {}).get(lookup.key))

    def ask(self, lookup: Lookup[Answer]) -> Need[None] | Done[Answer]:
        answer = self.answer(lookup)
        return look_up(lookup) if answer is None else Done(answer)
