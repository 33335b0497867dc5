"""Runs one probe: installs its build, executes its script in the sandbox, and reports what happened."""

import dataclasses
import logging
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from runners.activity import Activity
from runners.cache.blobs import MAX_BLOB_BYTES, Blobs
from runners.cache.entries import Cache
from runners.cache.holdings import Holdings
from runners.cache.machine import Cores, machine
from runners.contract import Environment, Probe, Result
from runners.errors import Cancelled, Unavailable
from runners.fetch import datasets, hub
from runners.install import bytecode, compilers, missing, pytests
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.install.source import dropped
from runners.install.source.commits import CHECKOUT, SourceBuild
from runners.instruments import coverage, outcome, screening, statements
from runners.instruments.events import last_event, read_events
from runners.instruments.follower import Follower
from runners.known import requirement_name
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.devices import Hardware
from runners.sandbox.supervisor import supervise, sweep_scratch
from runners.settings import RunnerSettings

log = logging.getLogger(__name__)

HARNESS = Path(__file__).with_name("harness")
DISK_FULL = re.compile("No space left on device|Disk quota exceeded")
MAX_MENDS = 6
COSTLY_INSTALL_SECONDS = 5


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
            fields["stderr"] = outcome.excerpt(output)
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
            with self._staged(probe, installed, activity, held) as (sandbox, _):
                sandbox.env |= {"PS1": "reprobot$ ", "TERM": "xterm"}
                return sandbox.start(["sh", "-i"], interactive=True).wait()

    def _run_mending_imports(self, probe: Probe, activity: Activity) -> dict[str, Any]:
        """Runs it again, with the packages that its errors ask for, until they ask for none."""
        wanted = self.hardware.choose_flavour(probe.environment, or_any=bool(probe.fails_with))
        fixed = wanted.lock is not None or wanted.conda or wanted.interpreter
        fields: dict[str, Any] = {}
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
        if entry := installed.checkout.parent if installed.checkout else installed.entry:
            self.holdings.add(probe.environment.build, entry.name)
        return installed

    @contextmanager
    def _staged(
        self, probe: Probe, installed: Installed, activity: Activity, held: ExitStack
    ) -> Iterator[tuple[Sandbox, list[str]]]:
        """A sandbox that holds all that the probe may see, and the command that starts the harness in it."""
        environments = Environments(self.settings, self.cache, probe.run_id, activity, held)
        with environments.sandbox(installed) as sandbox:
            harness = sandbox.mount(HARNESS, "/repro/harness")
            sandbox.env |= {"PYTHONPATH": harness, "REPRO_SEED": str(probe.seed)}
            sandbox.env["OMP_WAIT_POLICY"] = "PASSIVE"  # spinning threads starve the probes on the other cores
            if not probe.timed:
                sandbox.env["OPENBLAS_THREAD_TIMEOUT"] = "4"  # its own spin for 0.1 s after loading
            # Single files, mounted: a script cannot swap them for links to something that we would then read.
            for name in ("events", "tensors"):
                (sandbox.scratch / name).touch()
                sandbox.env[f"REPRO_{name.upper()}"] = sandbox.mount(
                    sandbox.scratch / name, f"/repro/{name}", writable=True
                )
            if probe.steps:
                sandbox.env |= {"REPRO_STEPS": probe.steps.model_dump_json(), "MPLBACKEND": "Agg"}
            if probe.screening:
                (sandbox.scratch / "screening").write_text(probe.screening.model_dump_json(), encoding="utf-8")
                sandbox.env["REPRO_SCREEN"] = sandbox.mount(sandbox.scratch / "screening", "/repro/screening")
            if probe.watch:
                sandbox.env["REPRO_WATCH"] = "1"
            if probe.reference:
                sandbox.env["REPRO_REFERENCE"] = sandbox.mount(self.blobs.path(probe.reference), "/repro/reference")
            for name, dataset in probe.data.items():
                with self._machine(activity):
                    folder = datasets.provide(name, dataset, self.cache, activity, held)
                sandbox.env[f"REPRO_DATA_{name.upper().replace('-', '_')}"] = sandbox.mount(folder, f"/data/{name}")
            if models := probe.environment.models:
                with self._machine(activity):
                    hub.provide(models, installed.packages, sandbox, self.cache, activity, held)
            if probe.environment.pytest:
                with self._machine(activity):
                    pytests.lend(environments, probe.environment, installed, sandbox)
            script = f"{sandbox.directory}/script.py"
            if probe.script:
                (sandbox.scratch / "work" / "script.py").write_text(probe.script, encoding="utf-8")
            if installed.checkout and probe.command:  # it may write there, so it gets a copy
                tree = shutil.copytree(installed.checkout, sandbox.scratch / "checkout", symlinks=True)
                sandbox.directory = sandbox.mount(tree, CHECKOUT, writable=True)
            elif installed.checkout:
                sandbox.env["REPRO_CHECKOUT"] = sandbox.mount(installed.checkout, CHECKOUT)
            if installed.runs_in_place:  # or a release that some other requirement brought in would be tested
                tree_seen = sandbox.env.get("REPRO_CHECKOUT", sandbox.directory)
                sandbox.env["PYTHONPATH"] += f":{tree_seen}:{tree_seen}/src"
            if probe.covers:
                sandbox.env |= coverage.variables(probe, installed, sandbox.env.get("REPRO_CHECKOUT"))
            sandbox.env |= probe.environment.variables | probe.env
            with self.hardware.attach(probe.device, sandbox, activity):
                yield sandbox, [str(installed.executable), f"{harness}/repro_launch.py", probe.device, script]

    def _execute(self, probe: Probe, installed: Installed, activity: Activity, held: ExitStack) -> dict[str, Any]:
        with self._staged(probe, installed, activity, held) as (sandbox, launch):
            events_file, tensors_file = sandbox.scratch / "events", sandbox.scratch / "tensors"
            with self.cores.one(activity), self._machine(activity, alone=probe.timed):
                activity.report("running")
                argv = ["sh", "-c", probe.command] if probe.command else launch
                follower = Follower(probe, installed, events_file, activity)
                execution = supervise(sandbox, argv, probe.timeout, activity, should_stop=follower.should_stop)
                events = read_events(events_file)
            fields = outcome.describe(probe, installed, execution, events)
            if probe.steps:
                fields |= statements.describe(probe, installed, fields, events, self.blobs)
            if probe.screening:
                fields |= screening.describe(probe, installed, events)
            if probe.covers and (covered := coverage.read(events, [installed.site, sandbox.env.get("REPRO_CHECKOUT")])):
                fields["coverage"] = self.blobs.put(covered.model_dump_json().encode())
            if 0 < tensors_file.stat().st_size <= MAX_BLOB_BYTES:
                fields["tensors"] = self.blobs.put(tensors_file.read_bytes())
        if probe.device != "cpu" and not last_event(events, "device"):
            # A command, or a script that crashed, has not said what it ran on.
            with self._staged(probe, installed, activity, held) as (sandbox, launch), self._machine(activity):
                supervise(sandbox, launch[:-1], 120, activity)
                events = [*read_events(sandbox.scratch / "events"), *events]
        uncompiled = last_event(events, "end").get("uncompiled")
        bytecode.remember(installed, uncompiled if isinstance(uncompiled, list) else [])
        device = last_event(events, "device") or {"problem": "the device could not be verified"}
        if probe.device != "cpu" and device.get("problem") and not fields.get("matched"):
            fields |= {"status": "unavailable", "reason": str(device["problem"])[:300]}
        elif device.get("used") is False and not execution.failed and not execution.child_used_device:
            fields |= {"status": "unavailable", "reason": f"the script never used {probe.device}: see REPRO_DEVICE"}
        elif problem := _lacking(probe, installed, fields, sandbox.env["PATH"]):
            fields |= {"status": "unavailable", "reason": problem}
        if DISK_FULL.search(execution.texts[1]) and not fields.get("matched") and "/dev/full" not in str(probe.script):
            fields["transient"] = True
        if output := execution.log:
            output = outcome.excerpt(outcome.without_paths(output, installed), outcome.LOG_CHARS)
            fields["log"] = self.blobs.put(output.encode())
        if len(execution.texts[0]) > outcome.EXCERPT_CHARS:
            fields["whole_stdout"] = self.blobs.put(outcome.without_paths(execution.texts[0], installed).encode())
        seen = "cpu" if probe.device == "cpu" else str(device.get("seen", ""))[:100] or None
        return fields | {
            "python": installed.python,
            "packages": installed.packages,
            "commit": installed.commit_named_in(probe.commit_file) if probe.commit_file else None,
            "notes": installed.notes,
            "errors": execution.texts[1][-outcome.LOG_CHARS :],
            "device_seen": seen,
            "overlaid": bool(installed.overlay),
        }


def _lacking(probe: Probe, installed: Installed, fields: dict[str, Any], path: str) -> str | None:
    """What the script asked of the sandbox in vain. A missing compiler hides behind errors that a report may name."""
    model = None if fields.get("matched") else hub.not_served(probe.environment.models, fields["stderr"])
    return compilers.lacking(fields["stderr"], installed, path) or model


def _assumptions(wanted: Environment, installed: Installed) -> list[str]:
    names = set(map(requirement_name, wanted.assumed))
    added = [f"{each.name} was added: the script needs it" for each in installed.packages if each.name in names]
    return [
        *added,
        *hub.notes_on(wanted.models),
        *(f"{name}={value} was set" for name, value in wanted.variables.items()),
    ]
