"""Furnishes a sandbox with all that a probe may see."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from runners.activity import Activity
from runners.cache.blobs import Blobs
from runners.cache.entries import Cache
from runners.cache.machine import machine
from runners.contract import Launch, Probe
from runners.fetch import datasets, hub
from runners.install import pytests
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.install.source.commits import CHECKOUT
from runners.instruments import panel
from runners.instruments.bench import Bench
from runners.instruments.files import SCRIPT
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.devices import Hardware
from runners.sandbox.supervisor import new_sandbox
from runners.settings import RunnerSettings

HARNESS = Path(__file__).with_name("harness")


@dataclass(frozen=True)
class Stage:
    bench: Bench
    launch: list[str]  # the command that starts the harness. Its last word is the script

    @property
    def argv(self) -> list[str]:
        command = self.bench.probe.command
        return ["sh", "-c", command] if command else self.launch


@contextmanager
def staged(
    probe: Probe,
    installed: Installed,
    settings: RunnerSettings,
    cache: Cache,
    blobs: Blobs,
    hardware: Hardware,
    activity: Activity,
) -> Iterator[Stage]:
    with ExitStack() as held, new_sandbox(settings) as sandbox:
        installed.enter(sandbox)
        harness = sandbox.mount(HARNESS, "/repro/harness")
        sandbox.env |= {"PYTHONPATH": harness, "REPRO_SEED": str(probe.seed), "PYTHONFAULTHANDLER": "1"}
        sandbox.env["OMP_WAIT_POLICY"] = "PASSIVE"  # spinning threads starve the probes on the other cores
        if not probe.timed:
            sandbox.env["OPENBLAS_THREAD_TIMEOUT"] = "4"  # its own spin for 0.1 s after loading
        if probe.data or probe.environment.models or probe.environment.pytest:
            with machine(settings.home, activity):
                _add_data(probe, installed, sandbox, Environments(settings, cache, probe.run_id, activity, held))
        script = f"{sandbox.directory}/{SCRIPT}"
        if probe.script:
            (sandbox.scratch / "work" / SCRIPT).write_text(probe.script, encoding="utf-8")
        _add_checkout(probe, installed, sandbox)
        bench = Bench(probe, installed, sandbox, blobs)
        panel.set_up(bench)
        sandbox.env |= probe.environment.variables | _variables_of(probe.launch) | probe.env
        with hardware.attach(probe.device, sandbox, activity, probe.gpus if probe.device == "cuda" else 1):
            if probe.device == "tpu" and any(each.name == "torch-tpu" for each in installed.packages):
                sandbox.env["REPRO_DEVICE"] = "tpu"  # its own name for the device
            yield Stage(
                bench, [installed.seen(installed.executable), f"{harness}/repro_launch.py", probe.device, script]
            )


def _variables_of(launch: Launch) -> dict[str, str]:
    own = {"REPRO_ARGUMENTS": "\n".join(launch.arguments), "REPRO_RANKS": str(launch.ranks or "")}
    return launch.env | {name: value for name, value in own.items() if value}


def _add_data(probe: Probe, installed: Installed, sandbox: Sandbox, environments: Environments) -> None:
    cache, activity, held = environments.cache, environments.activity, environments.held
    for name, dataset in probe.data.items():
        folder = datasets.provide(name, dataset, cache, activity, held)
        sandbox.env[f"REPRO_DATA_{name.upper().replace('-', '_')}"] = sandbox.mount(folder, f"/data/{name}")
    if models := probe.environment.models:
        hub.provide(models, installed.packages, sandbox, cache, activity, held)
    if probe.environment.pytest:
        pytests.lend(environments, probe.environment, installed, sandbox)


def _add_checkout(probe: Probe, installed: Installed, sandbox: Sandbox) -> None:
    if installed.checkout and probe.command:  # it may write there, so it gets a copy
        tree = shutil.copytree(installed.checkout, sandbox.scratch / "checkout", symlinks=True)
        sandbox.directory = sandbox.mount(tree, CHECKOUT, writable=True)
    elif installed.checkout:
        sandbox.env["REPRO_CHECKOUT"] = sandbox.mount(installed.checkout, CHECKOUT)
    if installed.runs_in_place:  # or a release that some other requirement brought in would be tested
        tree_seen = sandbox.env.get("REPRO_CHECKOUT", sandbox.directory)
        sandbox.env["PYTHONPATH"] += f":{tree_seen}:{tree_seen}/src"
