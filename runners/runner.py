"""Runs one probe: installs its build, executes its script in the sandbox, and reports what happened."""

import dataclasses
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from runners.activity import Activity
from runners.cache.blobs import Blobs
from runners.cache.entries import Cache
from runners.cache.holdings import Holdings
from runners.cache.machine import Cores, machine
from runners.contract import Environment, Probe, Result, WarmUp
from runners.errors import Cancelled, Misfit, Unavailable
from runners.fetch import hub
from runners.install import bytecode, compilers, missing
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.install.source import dropped, layers
from runners.install.source.commits import SourceBuild
from runners.instruments import imports, outcome, panel
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.events import Event, last_event, read_events
from runners.instruments.follower import Follower
from runners.known import requirement_name
from runners.sandbox.devices import Hardware
from runners.sandbox.supervisor import Execution, ShouldStop, supervise, sweep_scratch
from runners.settings import RunnerSettings
from runners.stage import Stage, staged
from runners.warm import caches
from runners.warm.processes import WarmProcess, WarmProcesses, key_of

log = logging.getLogger(__name__)

DISK_FULL = re.compile("No space left on device|Disk quota exceeded")
MAX_MENDS = 6
COSTLY_INSTALL_SECONDS = 5
IDLE_SHARE = 0.25  # of a probe's memory, for all warm processes that wait


class Runner:
    def __init__(
        self, settings: RunnerSettings, name: str = "local", hardware: Hardware | None = None, cores: int | None = None
    ) -> None:
        """With `cores`, no more scripts than that run at once, however many threads call `run`."""
        self.settings = settings
        self.cores = Cores(cores)
        self.name = name
        self.hardware = hardware or Hardware.detect()
        self.cache = Cache(settings.home, settings.cache_budget)
        self.holdings = Holdings(self.cache)
        self.blobs = Blobs(settings.home / "blobs")
        self.warm_processes = WarmProcesses(int(settings.limits.memory * IDLE_SHARE))
        sweep_scratch(settings)

    def run(self, probe: Probe, activity: Activity) -> Result:
        """Raises only `Cancelled`: whatever else goes wrong is a result."""
        started = time.monotonic()
        try:
            fields = self._run_mending_imports(probe, activity)
        except Cancelled:
            raise
        except Unavailable as error:
            reason, output = (text.replace(str(self.settings.home), "<home>") for text in (str(error), error.log))
            fields = {"status": "unavailable", "reason": reason, "transient": error.transient}
            fields |= {"stderr": outcome.excerpt(output), "misfit": isinstance(error, Misfit)}
        except Exception as error:
            log.exception("the runner failed", extra={"run_id": probe.run_id})
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            fields = {"status": "unavailable", "reason": f"the runner failed: {cause}", "transient": True}
        setup = time.monotonic() - started - fields.get("run_seconds", 0) - activity.queued_seconds
        fields["evicted"] = self.holdings.take_evicted()
        return Result(probe_id=probe.id, seed=probe.seed, runner=self.name, setup_seconds=setup, **fields)

    def shell(self, probe: Probe) -> int:
        """An interactive shell where the script would run."""
        activity = Activity()
        with ExitStack() as held:
            installed = self._install(probe, probe.environment, activity, held)
            with self._staged(probe, installed, activity) as stage:
                stage.bench.sandbox.env |= {"PS1": "reprobot$ ", "TERM": "xterm"}
                return stage.bench.sandbox.start(["sh", "-i"], interactive=True).wait()

    def _run_mending_imports(self, probe: Probe, activity: Activity) -> Fields:
        """Runs it again, with the packages that its errors ask for, until they ask for none."""
        wanted = self.hardware.choose_flavour(probe.environment, or_any=bool(probe.fails_with))
        fixed = wanted.lock is not None or wanted.conda or wanted.interpreter
        fields: Fields = {}
        for _ in range(MAX_MENDS + 1):
            with ExitStack() as held:
                started = time.monotonic()
                installed = self._install(probe, wanted, activity, held)
                costly = time.monotonic() - started > COSTLY_INSTALL_SECONDS
                if installed.packages == fields.get("packages"):  # the index has none of them
                    break
                notes = (*installed.notes, *_assumptions(wanted, installed))
                fields = self._execute(probe, dataclasses.replace(installed, notes=notes), activity, held)
                errors = fields.pop("errors")
                fields["added"] = tuple(map(requirement_name, wanted.optional[len(probe.environment.optional) :]))
                lacking = []
                if not fixed and not fields.get("matched"):
                    lacking = missing.asked_for(errors, wanted, installed)
                    if not lacking and wanted.source and (overlay := installed.overlay):
                        lacking = dropped.asked_for(fields.get("raised"), wanted.source, overlay, self.cache, activity)
                if costly:
                    threading.Thread(target=self._compile_meanwhile, args=(installed, held.pop_all())).start()
            if not lacking:
                break
            more = {"optional": (*wanted.optional, *lacking), "assumed": (*wanted.assumed, *lacking)}
            wanted = wanted.model_copy(update=more)
        return fields

    def _compile_meanwhile(self, installed: Installed, held: ExitStack) -> None:
        """Costly builds are installed one at a time, which leaves a core free."""
        activity = Activity()
        with held, self._machine(activity):
            bytecode.compile_remembered(installed, self.cache, activity)

    def _machine(self, activity: Activity, *, alone: bool = False) -> AbstractContextManager[None]:
        return machine(self.settings.home, activity, alone=alone)

    def _install(self, probe: Probe, wanted: Environment, activity: Activity, held: ExitStack) -> Installed:
        environments = Environments(self.settings, self.cache, probe.run_id, activity, held)
        with self._machine(activity):
            if wanted.source:
                installed = SourceBuild(environments, self.blobs, wanted, wanted.source).install(
                    for_script=bool(probe.script)
                )
            else:
                installed = environments.install(wanted)
            bytecode.compile_remembered(installed, self.cache, activity)
            if wanted.layer:
                installed = layers.lay(wanted.layer, environments, installed, str(wanted.package))
        if entry := installed.checkout.parent if installed.checkout else installed.entry:
            self.holdings.add(probe.environment.build, entry.name)
        return installed

    def _staged(self, probe: Probe, installed: Installed, activity: Activity) -> AbstractContextManager[Stage]:
        return staged(probe, installed, self.settings, self.cache, self.blobs, self.hardware, activity)

    @contextmanager
    def _turn(self, probe: Probe, activity: Activity, stage: str) -> Iterator[None]:
        with self.cores.one(activity), self._machine(activity, alone=probe.timed):
            activity.report(stage)
            yield

    def _execute(self, probe: Probe, installed: Installed, activity: Activity, held: ExitStack) -> Fields:
        if not self.settings.sandboxed:  # paths would differ from probe to probe, and forks could reach each other
            probe = probe.model_copy(update={"warm_ups": (), "fork": None})
        installed = caches.at_one_path(installed) if probe.warm_ups else installed
        warmed = [self._warmed(warm_up, probe, installed, activity, held) for warm_up in probe.warm_ups]
        if warm := self._warm_process(probe, installed, warmed, activity, held):
            bench = warm.bench_for(Bench(probe, installed, warm.sandbox, self.blobs))
            ending = self._follow(bench, activity, lambda stop: warm.fork(probe, activity, stop))
        else:
            with self._staged(probe, installed, activity) as stage:
                bench = stage.bench
                caches.copy(warmed, bench.file("tmp"))
                caches.announce(warmed, bench.sandbox)
                start = partial(supervise, bench.sandbox, stage.argv, probe.timeout, activity)
                ending = self._follow(bench, activity, lambda stop: start(should_stop=stop))
        return ending.fields | {"forked": bool(warm)} | self._circumstances(bench, ending, activity)

    def _follow(self, bench: Bench, activity: Activity, run: Callable[[ShouldStop], Execution]) -> Ending:
        with self._turn(bench.probe, activity, "running"):
            execution = run(Follower(bench.probe, bench.installed, bench.file("events"), activity).should_stop)
            ending = Ending(execution, read_events(bench.file("events")))
        panel.read(bench, ending)
        return ending

    def _warmed(self, warm_up: WarmUp, probe: Probe, installed: Installed, activity: Activity, held: ExitStack) -> Path:
        """The folder of the caches. It is empty if the warm-up fails, as on a build that has no compiler."""

        def fill(folder: Path) -> None:
            own = caches.probe_for(warm_up, probe, installed)
            with ExitStack() as its_own:
                clean = caches.at_one_path(self._install(own, own.environment, activity, its_own))
                with self._staged(own, clean, activity) as stage:
                    with self._turn(own, activity, "warming up, once for this build"):
                        execution = supervise(stage.bench.sandbox, stage.argv, own.timeout, activity)
                    imports.read(stage.bench, Ending(execution, read_events(stage.bench.file("events"))))
                    if not execution.failed:
                        caches.keep(stage.bench.sandbox, folder)
                bytecode.compile_remembered(clean, self.cache, activity)

        return held.enter_context(self.cache.use(caches.name_of(warm_up, probe, installed), fill, activity))

    def _warm_process(
        self, probe: Probe, installed: Installed, warmed: Sequence[Path], activity: Activity, held: ExitStack
    ) -> WarmProcess | None:
        if not probe.fork:
            return None
        if warm := self.warm_processes.take(key_of(probe, installed)):
            held.callback(self.warm_processes.put_back, warm)
            return warm
        own = held.pop_all()  # the build must stay for as long as the process does
        held.push(own)
        warm = WarmProcess(own.enter_context(self._staged(probe, installed, activity)), own.pop_all())
        held.callback(self.warm_processes.put_back, warm)
        with self._turn(probe, activity, "making the imports"):
            warm.start(probe.fork, warmed, activity)
        return warm if warm.ready else None

    def _circumstances(self, bench: Bench, ending: Ending, activity: Activity) -> Fields:
        """What it ran on, and whether that makes it no evidence."""
        probe, installed, execution, fields = bench.probe, bench.installed, ending.execution, ending.fields
        device = last_event(ending.events, "device") or self._ask_device(probe, installed, activity)
        problem: str | None
        if device.get("problem") and not fields.get("matched"):
            problem = str(device["problem"])[:300]
        elif device.get("used") is False and not execution.failed and not execution.child_used_device:
            problem = f"the script never used {probe.device}: see REPRO_DEVICE"
        else:
            problem = _lacking(probe, installed, fields, bench.sandbox.env["PATH"])
        found: Fields = {"status": "unavailable", "reason": problem} if problem else {}
        if DISK_FULL.search(execution.texts[1]) and not fields.get("matched") and "/dev/full" not in str(probe.script):
            found["transient"] = True
        return found | {
            "python": installed.python,
            "packages": installed.packages,
            "commit": installed.commit_named_in(probe.commit_file) if probe.commit_file else None,
            "notes": installed.notes,
            "errors": execution.texts[1][-outcome.LOG_CHARS :],
            "device_seen": "cpu" if probe.device == "cpu" else self._described(device, probe),
            "overlaid": bool(installed.overlay and probe.environment.template),
            "patched_files": installed.overlay.patched_files if installed.overlay else 0,
        }

    def _described(self, device: Event, probe: Probe) -> str | None:
        if not (seen := str(device.get("seen", ""))[:100]):
            return None
        driver = self.hardware.driver_version if probe.device == "cuda" else None
        cuda = str(device.get("cuda") or "")[:10]
        return ", ".join(filter(None, [seen, driver and f"driver {driver}", cuda and f"CUDA {cuda}"]))

    def _ask_device(self, probe: Probe, installed: Installed, activity: Activity) -> Event:
        """A command, or a script that crashed, has not said what it ran on."""
        if probe.device == "cpu":
            return {}
        with self._staged(probe, installed, activity) as stage, self._machine(activity):
            supervise(stage.bench.sandbox, stage.launch[:-1], 120, activity)
            said = last_event(read_events(stage.bench.file("events")), "device")
        return said or {"problem": "the device could not be verified"}


def _lacking(probe: Probe, installed: Installed, fields: Fields, path: str) -> str | None:
    """What the script asked of the sandbox in vain. A missing compiler hides behind errors that a report may name."""
    model = None if fields.get("matched") else hub.not_served(probe.environment.models, fields["stderr"])
    return compilers.lacking(fields["stderr"], installed, path) or model or layers.why_unfit(probe, fields)


def _assumptions(wanted: Environment, installed: Installed) -> list[str]:
    names = set(map(requirement_name, wanted.assumed))
    added = [f"{each.name} was added: the script needs it" for each in installed.packages if each.name in names]
    return [
        *added,
        *hub.notes_on(wanted.models),
        *(f"{name}={value} was set" for name, value in wanted.variables.items()),
    ]
