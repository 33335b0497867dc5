"""Runners as threads of this process, for the command line."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from bot.engine.fleet import Deliver
from runners.activity import Activity
from runners.contract import Heartbeat, Probe
from runners.errors import Cancelled
from runners.runner import Runner


class LocalFleet:
    def __init__(self, runner: Runner, count: int, *, as_machines: bool = False) -> None:
        """With `as_machines`, the search may build as many commits at once as there are runners."""
        self.runner = runner
        self.as_machines = as_machines
        self.activities: dict[str, Activity | None] = {f"local-{number}": None for number in range(count)}
        self.threads = ThreadPoolExecutor(count)
        self.devices = runner.hardware.offers()

    def start(self, deliver: Deliver) -> None:
        self.deliver = deliver

    def heartbeats(self) -> list[Heartbeat]:
        return [
            Heartbeat(
                name=name,
                host=name if self.as_machines else "local",
                devices=self.devices,
                cuda_driver=self.runner.hardware.cuda_driver,
                gpus=self.runner.hardware.gpus,
                progress=activity.progress if activity else None,
                builds=self.runner.holdings.at_start,
            )
            for name, activity in self.activities.items()
        ]

    def submit(self, probe: Probe, runner: str) -> None:
        activity = self.activities[runner] = Activity(probe.id)

        def run() -> None:
            result = None
            with suppress(Cancelled):
                result = self.runner.run(probe, activity)
            self.activities[runner] = None
            if result:
                self.deliver(result)

        self.threads.submit(run)

    def cancel(self, probe_id: str) -> None:
        for activity in filter(None, self.activities.values()):
            if activity.progress.probe_id == probe_id:
                activity.cancelled.set()

    def release(self, run_id: str) -> None:
        self.runner.warm_processes.release(run_id)

    def close(self) -> None:
        for activity in filter(None, self.activities.values()):
            activity.cancelled.set()
        self.threads.shutdown()
        self.runner.warm_processes.release()
