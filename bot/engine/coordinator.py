"""Drives runs: makes a plan, gets it done, stores what comes back, and plans again."""

import logging
import queue
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bot.engine.dispatcher import Dispatcher
from bot.engine.drafting.rounds import plan_with_drafts
from bot.engine.errands import Errand, Errands
from bot.engine.lookups.answers import Lookups
from bot.engine.plan import PlannedProbe
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.lookups import Lookup, Runners, Traced
from bot.model.target import Record
from bot.model.task import Task
from bot.reasons import Reason, reason
from bot.store.runs import Run, Runs
from bot.verdict.builder import no_verdict
from runners.contract import Device, Model, Progress, Result

log = logging.getLogger(__name__)

RUNS_IN_MEMORY = 32  # the rest are read again when their turn comes
REVIEW_SECONDS = 5  # between looks at every open run's deadline and unanswered look-ups
SHARING_SECONDS = 2  # between writes of what running probes say
RUNNERS_GATHER_SECONDS = 3  # after the first is heard, so that all have said what they offer


@dataclass
class _Loaded:
    run: Run
    task: Task
    answers: dict[str, Model]
    records: dict[str, Record]
    probes: list[PlannedProbe] | None = None  # None: something has happened since the search was last asked
    finding: Finding | None = None


@dataclass
class Observer:
    """Hooks for metrics."""

    on_dispatch: Callable[[Device, float], None] = lambda device, waited: None
    on_result: Callable[[Result], None] = lambda result: None


@dataclass
class Coordinator:
    runs: Runs
    dispatcher: Dispatcher
    lookups: Lookups
    owner: str
    observer: Observer = field(default_factory=Observer)
    gather_seconds: float = RUNNERS_GATHER_SECONDS

    def __post_init__(self) -> None:
        # Not a SimpleQueue: its `get` waits for ever if a signal's handler returns after the deadline.
        self._events: queue.Queue[Callable[[], None]] = queue.Queue()
        self._loaded: OrderedDict[str, _Loaded] = OrderedDict()
        self._stale = dict.fromkeys(self.runs.open_ids(self.owner))
        self._deadlines: dict[str, float] = {}
        self._awaiting_runners: dict[tuple[str, Device], Runners] = {}
        self._errands = Errands(self.lookups, self.wake)
        self._next_review = self._next_sharing = 0.0
        self.dispatcher.fleet.start(lambda result: self._events.put(lambda: self._receive(result)))

    def step(self, wait: float = 0.2) -> None:
        """Handles all that has happened, waiting up to `wait` seconds for something to."""
        try:
            event = self._events.get(timeout=0 if self._stale else wait)
            while True:
                event()
                event = self._events.get_nowait()
        except queue.Empty:
            pass
        for result in self.dispatcher.review():
            self._receive(result)
        for errand in self._errands.take_ended():
            self._conclude(errand)
        for run_id in self.runs.take_notices(self.owner):
            self._loaded.pop(run_id, None)
            self._stale[run_id] = None
        self._review()
        self._share_progress()
        for run_id in list(self._stale)[:RUNS_IN_MEMORY]:
            self._planned(run_id)
            self._stale.pop(run_id, None)
        for device in list(self.dispatcher.turns):
            self._hand_out(device)
        self._errands.start_waiting()

    def start_over(self) -> None:
        """After a write to the store has failed, only the store can say where things stand."""
        self._loaded.clear()
        self._stale = dict.fromkeys([*self._deadlines, *self.runs.open_ids(self.owner)])

    def wake(self) -> None:
        self._events.put(lambda: None)

    def close(self) -> None:
        self._errands.close()
        self.dispatcher.fleet.close()

    def finding(self, run_id: str) -> Finding | None:
        loaded = self._loaded.get(run_id)
        return (loaded and loaded.finding) or self.runs.finding(run_id)

    def running(self, run_id: str) -> list[tuple[Record, Progress]]:
        """Each probe in hand, with what it last said of itself."""
        records = loaded.records if (loaded := self._loaded.get(run_id)) else {}
        return [(records[probe_id], each) for probe_id, each in self._progress(run_id).items() if probe_id in records]

    def _progress(self, run_id: str) -> dict[str, Progress]:
        leases = (lease for lease in self.dispatcher.leases.values() if lease.probe.run_id == run_id)
        return {lease.probe.id: lease.progress for lease in leases if lease.progress}

    def _share_progress(self) -> None:
        """Pages are made by other processes, which have only the store."""
        if time.monotonic() >= self._next_sharing:
            self._next_sharing = time.monotonic() + SHARING_SECONDS
            for run_id in {lease.probe.run_id for lease in self.dispatcher.leases.values() if lease.progress}:
                self.runs.save_progress(run_id, self._progress(run_id))

    def _receive(self, result: Result) -> None:
        if self.dispatcher.accept(result) and (run_id := self.runs.add_result(result)):
            self.observer.on_result(result)
            log.info("probe %s: %s", result.probe_id, result.status, extra={"run_id": run_id})
            if loaded := self._touch(run_id):
                loaded.records[result.probe_id] = loaded.records[result.probe_id].model_copy(update={"result": result})

    def _answered(self, run_id: str, key: str, answer: Model) -> None:
        self.runs.add_answer(run_id, key, answer)
        if loaded := self._touch(run_id):
            loaded.answers.setdefault(key, answer)

    def _conclude(self, errand: Errand) -> None:
        if answer := errand.answer:
            self._answered(errand.run_id, errand.lookup.key, answer)
        elif isinstance(errand.outcome, Reason):  # the search for a layer starts only once the verdict stands
            self._end(errand.run_id, errand.outcome, verdict_stands=isinstance(errand.lookup, Traced))

    def _touch(self, run_id: str) -> _Loaded | None:
        self._stale[run_id] = None
        if loaded := self._loaded.get(run_id):
            loaded.probes = None
        return loaded

    def _review(self) -> None:
        now = time.monotonic()
        for (run_id, device), lookup in list(self._awaiting_runners.items()):
            if offer := self.dispatcher.offer(device, self.gather_seconds):
                self._answered(run_id, lookup.key, offer)
                del self._awaiting_runners[run_id, device]
        if now >= self._next_review:
            self._next_review = now + REVIEW_SECONDS
            for run_id in [run_id for run_id, deadline in self._deadlines.items() if deadline < time.time()]:
                self._touch(run_id)

    def _load(self, run_id: str) -> _Loaded | None:
        if run_id in self._loaded:
            self._loaded.move_to_end(run_id)
            return self._loaded[run_id]
        run = self.runs.get(run_id)
        if not run or run.state != "open":
            self._forget(run_id)
            return None
        loaded = _Loaded(run, self.runs.task(run_id), self.runs.answers(run_id), self.runs.records(run_id))
        self._deadlines[run_id] = run.created + loaded.task.max_hours * 3600
        for probe_id, record in loaded.records.items():
            if not record.result and probe_id not in self.dispatcher.leases and (probe := self.runs.probe(probe_id)):
                self.dispatcher.adopt(probe)
        self._loaded[run_id] = loaded
        if len(self._loaded) > RUNS_IN_MEMORY:
            self._loaded.popitem(last=False)
        return loaded

    def _forget(self, run_id: str) -> None:
        self._loaded.pop(run_id, None)
        self._deadlines.pop(run_id, None)
        self._awaiting_runners = {key: each for key, each in self._awaiting_runners.items() if key[0] != run_id}
        self._errands.cancel(run_id)
        self.dispatcher.cancel(run_id)

    def _planned(self, run_id: str) -> _Loaded | None:
        try:
            loaded = self._load(run_id)
        except (ValueError, KeyError):
            log.exception("a stored run cannot be read", extra={"run_id": run_id})
            self._end(run_id, reason("unreadable_run"))
            return None
        if not loaded or loaded.probes is not None:
            return loaded
        runners = self.dispatcher.serving(loaded.task.recipe.devices[0])
        evidence = Evidence(
            loaded.task,
            list(loaded.records.values()),
            loaded.answers,
            slots=max(1, len(runners) - self.dispatcher.ahead),
            machines=max(1, len({heartbeat.host for heartbeat in runners})),
            cached=self.dispatcher.installed,
            expired=time.time() > self._deadlines[run_id],
        )
        try:
            planned = plan_with_drafts(evidence, run_id)
        except Exception:
            log.exception("the search failed", extra={"run_id": run_id})
            self._end(run_id, reason("search_error"))
            return None
        finding = planned.finding
        if finding != loaded.finding and (run_id in self._stale or finding.done):
            self.runs.save_finding(finding)
        loaded.finding, loaded.probes = finding, planned.probes
        if finding.done:
            log.info("finished: %s", finding.verdict.kind, extra={"run_id": run_id})
            self._forget(run_id)
            return None
        for lookup in planned.lookups:
            self._look_up(loaded.run, lookup)
        for device in dict.fromkeys(each.record.target.device for each in planned.probes):
            self._join(loaded, device)
        return loaded

    def _join(self, loaded: _Loaded, device: Device) -> None:
        run, records = loaded.run, [each.record for each in loaded.probes or () if each.record.target.device == device]
        builds = [*dict.fromkeys(record.environment.build for record in records)] if loaded.task.swept else []
        if records:
            self.dispatcher.turns[device].join(run.scope, run.id, created=run.created, builds=builds)

    def _end(self, run_id: str, why: Reason, *, verdict_stands: bool = False) -> None:
        """A fault of ours ends one run, with the evidence that it has, and leaves the others alone."""
        run = self.runs.get(run_id)
        if run and run.state == "open":
            finding = self.finding(run_id) or Finding(run_id=run_id, verdict=no_verdict(why))
            limits = (*finding.verdict.limits, reason("cut_short", why=why))
            kept = finding.verdict.model_copy(update={"limits": limits})
            verdict = kept if verdict_stands else no_verdict(why)
            verdicts = tuple(kept if each == finding.verdict else each for each in finding.verdicts)
            changes = {"verdicts": verdicts} if verdict_stands else {"verdicts": (), "boundaries": (), "culprit": None}
            self.runs.save_finding(finding.model_copy(update={"verdict": verdict, "done": True, **changes}))
        self._forget(run_id)

    def _look_up(self, run: Run, lookup: Lookup[Any]) -> None:
        if isinstance(lookup, Runners):
            self._awaiting_runners[run.id, lookup.device] = lookup
        else:
            self._errands.add(run, lookup)

    def _hand_out(self, device: Device) -> None:
        turns, wait_for_more_gpus = self.dispatcher.turns[device], []
        while turns and self.dispatcher.idle(device) and (turn := turns.next(self.dispatcher.shelf(device))):
            run_id = turn.run_id
            loaded = self._planned(run_id)
            probes = [each for each in (loaded and loaded.probes) or () if each.record.target.device == device]
            if not loaded or not loaded.probes or not probes:
                continue
            chosen = next((each for each in probes if each.record.environment.build == turn.build), probes[0])
            task = chosen.drafted or loaded.task
            if not self.dispatcher.idle(device, chosen.gpus(task)):
                wait_for_more_gpus.append(loaded)
                continue
            loaded.probes.remove(chosen)
            try:
                probe = chosen.probe(task, run_id, secrets.token_hex(8))
            except ValueError:
                log.exception("a probe cannot be made", extra={"run_id": run_id})
                self._end(run_id, reason("search_error"))
                continue
            self.runs.add_probe(probe, chosen.record)
            loaded.records[probe.id] = chosen.record
            self.dispatcher.send(probe)
            self.observer.on_dispatch(device, turn.waited)
            if len(loaded.records) == 1 and not loaded.task.swept:  # so that the report stops saying "queued"
                self._touch(run_id)
            else:
                self._join(loaded, device)
        for loaded in wait_for_more_gpus:
            self._join(loaded, device)
