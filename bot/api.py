"""The one way to have tasks carried out. It prints nothing, handles no signal, and never ends the process."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass

from bot.config import Config
from bot.engine.coordinator import RUNNERS_GATHER_SECONDS, Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.fleet.sandboxed import runner_settings
from bot.engine.lookups.answers import GitCredentials, Lookups, no_credentials
from bot.engine.renewal import NOTHING, Learned
from bot.model.finding import Finding
from bot.model.task import Task
from bot.present.progress import InHand, Now
from bot.recipe.errors import BadInput
from bot.store.database import Database
from bot.store.runs import SERVICE, Run, Runs, State
from bot.verdict.builder import no_verdict
from runners.cache.locks import lock, try_lock
from runners.runner import Runner
from runners.settings import RunnerSettings, home

MAX_DEFAULT_RUNNERS = 8
AHEAD = 2  # for many runs: installs mostly wait for the index, and other runs have work for the cores meanwhile


@dataclass(frozen=True)
class Status:
    state: State
    finding: Finding  # so far
    now: Now


class Session:
    """One caller's use of the store and the engine. With no coordinator of its own, the service drives its runs."""

    def __init__(self, runs: Runs, coordinator: Coordinator | None = None) -> None:
        self.runs = runs
        self.owner = coordinator.owner if coordinator else SERVICE
        self._coordinator = coordinator
        self._submitted: list[str] = []

    def submit(self, task: Task, learned: Learned = NOTHING, *, scope: str = "") -> str:
        """Returns the run's id at once. Runs take turns by `scope`, which is their repository."""
        with self.runs.database.transaction():
            run_id = self.runs.create(task, self.owner, scope=scope)
            self.runs.hand_down(run_id, learned.records, learned.answers)
        self._submitted.append(run_id)
        return run_id

    def step(self, wait: float = 0.2) -> None:
        """Lets the runs advance, waiting up to `wait` seconds for something to happen."""
        if self._coordinator:
            self._coordinator.step(wait)
        else:
            time.sleep(wait)

    def open_runs(self) -> list[str]:
        """All that its coordinator, or the service, has still to finish."""
        return self.runs.open_ids(self.owner)

    def find(self, prefix: str) -> Run:
        """Any run in the store, by the start of its id."""
        found = self.runs.starting_with(prefix.strip().lower())
        if len(found) != 1:
            problem = "More than one run starts" if found else "No run in this store starts"
            raise BadInput(f"{problem} with `{prefix}`. `reprobot list` shows the runs.")
        return found[0]

    def status(self, run_id: str) -> Status:
        run = self.find(run_id)
        running = self._coordinator.running(run.id) if self._coordinator else []
        in_hand = [InHand(record.target, record.purpose, progress) for record, progress in running]
        finding = self.finding(run.id) or Finding(run_id=run.id, verdict=no_verdict(), done=False)
        return Status(run.state, finding, Now(time.time() - run.created, in_hand))

    def finding(self, run_id: str) -> Finding | None:
        """None before the run has started. Until it is `done`, it holds what is known so far."""
        return (self._coordinator or self.runs).finding(run_id)

    def learned_by(self, run_id: str) -> Learned:
        return Learned(self.runs.records(run_id), self.runs.answers(run_id))

    def cancel(self, run_id: str) -> bool:
        """Whether the run was still open."""
        return self.runs.close(run_id, "cancelled")

    def close(self) -> None:
        """Cancels what it submitted and has not ended. The results stay in the store."""
        try:
            for run_id in set(self._submitted).intersection(self.open_runs()):
                self.cancel(run_id)
        finally:
            if self._coordinator:
                self._coordinator.close()


def stored() -> Session:
    """For looking at runs, and cancelling them."""
    runs = Runs(Database(home()))
    runs.cancel_abandoned()
    return Session(runs)


def on_this_machine(
    *, no_sandbox: bool = False, runners: int | None = None, credentials: GitCredentials = no_credentials
) -> AbstractContextManager[Session]:
    return _driving(_local_dispatcher(no_sandbox, runners), credentials, sandboxed=not no_sandbox)


def on_shared_runners(
    *, no_sandbox: bool = False, runners: int | None = None, credentials: GitCredentials = no_credentials
) -> AbstractContextManager[Session]:
    """For many runs: through the service if it is running, else on the workers behind Redis, else on this machine."""
    settings = RunnerSettings.from_environment()
    runs = Runs(Database(settings.home))
    with try_lock(runs.lock_of("serve")) as no_service:
        if not no_service:  # only one coordinator can share a fleet fairly
            return closing(Session(runs))
    if not settings.redis_url:
        dispatcher = _local_dispatcher(no_sandbox, runners, ahead=0 if runners else AHEAD)
        return _driving(dispatcher, credentials, sandboxed=not no_sandbox)
    from bot.engine.fleet.remote import BorrowedFleet  # Redis and RQ are slow to import

    lease_seconds = Config.from_environment().lease_seconds
    fleet = BorrowedFleet(settings.redis_url, Lookups(settings).blobs, lease_seconds)
    return _driving(Dispatcher(fleet, lease_seconds), credentials, RUNNERS_GATHER_SECONDS)


def in_place_of_the_service(runs: Runs, runners: int) -> AbstractContextManager[Session]:
    """Drives the runs that the service's handlers have left in a store, on this machine."""
    settings = runner_settings(None)
    dispatcher = Dispatcher(LocalFleet(Runner(settings), runners))
    return closing(Session(runs, Coordinator(runs, dispatcher, Lookups(settings), SERVICE, gather_seconds=0)))


def _local_dispatcher(no_sandbox: bool, runners: int | None, ahead: int = 0) -> Dispatcher:
    count = runners or min(MAX_DEFAULT_RUNNERS, os.cpu_count() or 1)
    runner = Runner(runner_settings(no_sandbox), cores=count)
    return Dispatcher(LocalFleet(runner, count + ahead, as_machines=runners is not None), ahead=ahead)


@contextmanager
def _driving(
    dispatcher: Dispatcher, credentials: GitCredentials, gather_seconds: float = 0, *, sandboxed: bool = True
) -> Iterator[Session]:
    """The lock tells others that the runs' owner is alive."""
    settings, owner = RunnerSettings.from_environment(sandboxed=sandboxed), f"cli-{secrets.token_hex(4)}"
    runs = Runs(Database(settings.home))
    with lock(runs.lock_of(owner)), ExitStack() as stack:
        stack.callback(runs.lock_of(owner).unlink)
        lookups = Lookups(settings, credentials)
        coordinator = Coordinator(runs, dispatcher, lookups, owner, gather_seconds=gather_seconds)
        yield stack.enter_context(closing(Session(runs, coordinator)))
