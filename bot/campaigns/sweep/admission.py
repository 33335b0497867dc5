"""Starts a run for one report, with what an earlier sweep learned about it. Where that is enough, none starts."""

from dataclasses import dataclass

from bot.api import Session
from bot.campaigns.sweep.sources import Item
from bot.engine.renewal import Renewal
from bot.model.finding import Finding
from bot.model.task import Task
from bot.recipe.errors import BadInput, Unreachable
from bot.store.database import readable
from runners.contract import Model


class _Mark(Model):
    """What the last sweep did with one report."""

    stamp: str
    run_id: str = ""
    problem: str | None = None  # why it cannot be read


@dataclass(frozen=True)
class Admitted:
    run_id: str
    unchanged: bool = False


@dataclass(frozen=True)
class Admission:
    session: Session
    renewal: Renewal
    name: str  # the folder's or the repository's
    options: str  # all else that reading a report depends on

    def admit(self, item: Item) -> Admitted:
        runs, key, stamp = self.session.runs, f"sweep:{self.name}:{item.source}", f"{item.stamp} {self.options}"
        mark = readable(_Mark, runs.database.mark(key)) or _Mark(stamp="")
        if mark.problem and mark.stamp == stamp:
            raise BadInput(mark.problem)
        earlier = runs.get(mark.run_id)
        known = runs.task(earlier.id) if earlier and earlier.state != "retracted" else None
        task = known if known and mark.stamp == stamp else self._read(item, key, stamp)
        if earlier and known and (known.recipe, known.default_index) == (task.recipe, task.default_index):
            task = task.model_copy(update={"seed": known.seed})
            learned, now = self.renewal.renew(task, self.session.learned_by(earlier.id))
            if earlier.state == "done" and _says_the_same(runs.finding(earlier.id), now):
                self._note(key, _Mark(stamp=stamp, run_id=earlier.id))
                return Admitted(earlier.id, unchanged=True)
        else:
            learned, _ = self.renewal.renew(task)
        with runs.database.transaction():
            run_id = self.session.submit(task, learned, scope=self.renewal.scope)
            self._note(key, _Mark(stamp=stamp, run_id=run_id))
        return Admitted(run_id)

    def _read(self, item: Item, key: str, stamp: str) -> Task:
        try:
            return item.read().model_copy(update={"swept": True})
        except BadInput as error:
            if not isinstance(error, Unreachable):
                self._note(key, _Mark(stamp=stamp, problem=str(error)))
            raise

    def _note(self, key: str, mark: _Mark) -> None:
        self.session.runs.database.set_mark(key, mark.model_dump_json().encode())


def _says_the_same(then: Finding | None, now: Finding) -> bool:
    return then is not None and now.done and (now.verdicts, now.notes) == (then.verdicts, then.notes)
