"""Starts a run for one report, with what an earlier sweep learned about it. Where that is enough, none starts."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.builds.model import MAIN, Catalog, History
from bot.campaigns.sweep.sources import Item
from bot.engine.errands import seconds_for
from bot.engine.lookups.answers import Lookups
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.lookups import Builds, Commits, Lookup, Runners, answer_type
from bot.model.target import Record
from bot.model.task import Task
from bot.present.sentences import say
from bot.reasons import reason
from bot.recipe.errors import BadInput, Unreachable
from bot.store.database import readable
from bot.store.runs import Runs
from runners.activity import Activity
from runners.contract import Model
from runners.errors import Cancelled

PERISHABLE = (Builds.kind, Commits.kind, Runners.kind)  # look-ups whose answers each sweep gets afresh


class _Mark(Model):
    """What the last sweep did with one report."""

    stamp: str
    run_id: str = ""
    problem: str | None = None  # why it cannot be read


@dataclass(frozen=True)
class Admitted:
    run_id: str
    unchanged: bool = False


class Admission:
    def __init__(self, runs: Runs, lookups: Lookups, owner: str, scope: str, name: str, options: str) -> None:
        """`name` is the folder's or the repository's, and `options` all else that reading a report depends on."""
        self.runs, self.lookups, self.owner, self.scope = runs, lookups, owner, scope
        self.name, self.options = name, options
        self.activity = Activity()
        self._answers: dict[str, Model] = {}  # one list of releases, and one main, for the whole sweep

    def admit(self, item: Item) -> Admitted:
        runs, key, stamp = self.runs, f"sweep:{self.name}:{item.source}", f"{item.stamp} {self.options}"
        mark = next(iter(readable(_Mark, [runs.database.mark(key)])), None)
        if mark and mark.problem and mark.stamp == stamp:
            raise BadInput(mark.problem)
        earlier = runs.get(mark.run_id) if mark else None
        known = runs.task(earlier.id) if earlier and earlier.state != "retracted" else None
        task = known if mark and known and mark.stamp == stamp else self._read(item, key, stamp)
        records, answers = {}, {}
        if earlier and known and (known.recipe, known.default_index) == (task.recipe, task.default_index):
            task = task.model_copy(update={"seed": known.seed})
            records = runs.records(earlier.id)
            answers = {k: each for k, each in runs.answers(earlier.id).items() if not k.startswith(PERISHABLE)}
        records, answers, now = self._brought_up_to_date(task, records, answers)
        then = (
            runs.finding(earlier.id)
            if earlier and earlier.state == "done" and task.recipe == (known and known.recipe)
            else None
        )
        with runs.database.transaction():
            if then and now.done and (now.verdicts, now.notes) == (then.verdicts, then.notes):
                admitted = Admitted(then.run_id, unchanged=True)
            else:
                admitted = Admitted(self._start(task, records, answers))
            self._note(key, _Mark(stamp=stamp, run_id=admitted.run_id))
        return admitted

    def _read(self, item: Item, key: str, stamp: str) -> Task:
        try:
            return item.read().model_copy(update={"swept": True})
        except BadInput as error:
            if not isinstance(error, Unreachable):
                self._note(key, _Mark(stamp=stamp, problem=str(error)))
            raise

    def _note(self, key: str, mark: _Mark) -> None:
        self.runs.database.set_mark(key, mark.model_dump_json().encode())

    def _brought_up_to_date(
        self, task: Task, records: Mapping[str, Record], answers: dict[str, Model]
    ) -> tuple[dict[str, Record], dict[str, Model], Finding]:
        """The results that still hold, today's builds, and what the search makes of them."""
        while True:
            heads = {answer.new for answer in answers.values() if isinstance(answer, History)}
            valid = {probe_id: record for probe_id, record in records.items() if _holds(record, heads)}
            planned = plan(Evidence(task, list(valid.values()), answers), "")
            listings = [lookup for lookup in planned.lookups if isinstance(lookup, Builds | Commits)]
            if not listings:
                return valid, answers, planned.finding
            answers |= {lookup.key: self._answer(lookup) for lookup in listings}

    def _answer(self, lookup: Lookup[Any]) -> Model:
        answer = self._answers.get(lookup.key) or self._look_up(lookup)
        if not (isinstance(answer, Catalog) and answer.problem):  # the index may be back for the next report
            self._answers[lookup.key] = answer
        return answer

    def _look_up(self, lookup: Lookup[Any]) -> Model:
        seconds, self.activity = seconds_for(lookup), Activity()
        deadline = threading.Timer(seconds, self.activity.cancelled.set)
        deadline.daemon = True
        deadline.start()
        try:
            return self.lookups.answer(lookup, self.scope, self.activity)
        except Cancelled:
            return answer_type(lookup.key).model_validate({"problem": say(reason("lookup_timeout", seconds=seconds))})
        finally:
            deadline.cancel()

    def _start(self, task: Task, records: Mapping[str, Record], answers: Mapping[str, Model]) -> str:
        run_id = self.runs.create(task, self.owner, scope=self.scope)
        self.runs.hand_down(run_id, records, answers)
        return run_id


def _holds(record: Record, heads: set[str]) -> bool:
    source = record.environment.source
    moved = record.target.build == MAIN and source and source.commit not in heads
    return bool(record.result and not record.result.transient and not moved)
