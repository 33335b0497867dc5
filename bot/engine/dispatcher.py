"""Who runs what: leases on probes, retries, and which runner has which build."""

import math
import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.engine.fleet import Fleet
from bot.engine.turns import FairQueue, Shelf
from bot.model.lookups import Offer
from runners.contract import Device, Heartbeat, Probe, Progress, Result

MAX_LOSSES = 8  # a probe that outlives this many runners may be what kills them
RETRY_DELAYS = (1.0, 4.0, 15.0, 30.0)  # after a full disk or a failing index
RETURN_LEASES = 20  # how long a device that was offered is waited for: 5 minutes, at the default lease
REMEMBERED_BUILDS = 64  # per host


@dataclass
class Lease:
    probe: Probe
    runner: str | None = None
    deadline: float = 0  # with a runner: when it counts as lost. Without: when it may be handed out again
    losses: int = 0
    retries: int = 0
    progress: Progress | None = None
    installs: bool = False  # its runner did not have the build


class Dispatcher:
    """Probes go only to idle runners, so the order of work is decided here and never sits in Redis."""

    def __init__(self, fleet: Fleet, lease_seconds: float = math.inf, *, ahead: int = 0) -> None:
        """`ahead` of the runners have no core of their own. They install what is next while the others run."""
        self.fleet = fleet
        self.ahead = ahead
        self.lease_seconds = lease_seconds
        self.leases: dict[str, Lease] = {}
        self.turns: dict[Device, FairQueue] = defaultdict(FairQueue)
        self.heartbeats: list[Heartbeat] = []
        self._heard_since: float | None = None
        self._last_offered: dict[Device, float] = {}
        self._installed: dict[str, OrderedDict[str, None]] = defaultdict(OrderedDict)
        self._just_finished: dict[str, str] = {}  # a heartbeat can be older than the result
        self._crowded = False

    @property
    def installed(self) -> set[str]:
        return {build for builds in self._installed.values() for build in builds}

    def shelf(self, device: Device) -> Shelf:
        """Of the runners that could take a probe now."""
        hosts = dict.fromkeys(heartbeat.host for heartbeat in self.idle(device))
        installing = {lease.probe.environment.build for lease in self.leases.values() if lease.installs}
        return Shelf([build for host in hosts for build in self._installed[host]], installing, self._crowded)

    def serving(self, device: Device) -> list[Heartbeat]:
        return [heartbeat for heartbeat in self.heartbeats if device in heartbeat.devices]

    def offer(self, device: Device, gather_seconds: float) -> Offer | None:
        """None while it is too early to say. The answer is stored, so a short silence must not count as absence."""
        now, serving = time.monotonic(), self.serving(device)
        if self._heard_since is None or now - self._heard_since < gather_seconds:
            return None
        if not serving and math.isfinite(self.lease_seconds):
            returns_by = self._last_offered.get(device, -math.inf) + RETURN_LEASES * self.lease_seconds
            if now < max(returns_by, self._heard_since + self.lease_seconds):
                return None
        drivers = [heartbeat.cuda_driver for heartbeat in serving if heartbeat.cuda_driver]
        gpus = max((heartbeat.gpus for heartbeat in serving), default=None) if device == "cuda" else None
        return Offer(offered=bool(serving), cuda_driver=min(drivers, key=float, default=None), gpus=gpus)

    def idle(self, device: Device, gpus: int = 1) -> list[Heartbeat]:
        leased = {lease.runner for lease in self.leases.values()}
        return [
            heartbeat
            for heartbeat in self.serving(device)
            if heartbeat.name not in leased
            and gpus <= max(1, heartbeat.gpus)
            and (not heartbeat.progress or heartbeat.progress.probe_id == self._just_finished.get(heartbeat.name))
        ]

    def send(self, probe: Probe) -> None:
        """To an idle runner: one that has the build, else one with no accelerator to keep free."""
        build = probe.environment.build
        able = self.idle(probe.device, probe.gpus)
        chosen = max(able, key=lambda each: (build in self._installed[each.host], -len(each.devices), -each.gpus))
        lease = self.leases.setdefault(probe.id, Lease(probe))
        lease.runner, lease.deadline = chosen.name, time.monotonic() + self.lease_seconds
        installed = self._installed[chosen.host]
        lease.installs = build not in installed
        installed[build] = None
        installed.move_to_end(build)
        if len(installed) > REMEMBERED_BUILDS:
            installed.popitem(last=False)
        self.fleet.submit(probe, chosen.name)

    def adopt(self, probe: Probe) -> None:
        """A probe from before a restart. Its runner, if it has one, gets the time to say so."""
        self.leases.setdefault(probe.id, Lease(probe, deadline=time.monotonic() + self.lease_seconds / 3))

    def review(self) -> list[Result]:
        """Renews leases and hands out again what was lost. Returns a result for each probe that is given up."""
        self.heartbeats = self.fleet.heartbeats()
        now = time.monotonic()
        if not self.heartbeats or self._heard_since is None:
            self._heard_since = now if self.heartbeats else None
        for heartbeat in self.heartbeats:
            if heartbeat.host not in self._installed:
                self._installed[heartbeat.host] = OrderedDict.fromkeys(heartbeat.builds)
            self._last_offered |= dict.fromkeys(heartbeat.devices, now)
            progress = heartbeat.progress
            if progress and (lease := self.leases.get(progress.probe_id)) and not (lease.retries and not lease.runner):
                lease.runner, lease.deadline, lease.progress = heartbeat.name, now + self.lease_seconds, progress
        given_up = []
        for lease in self.leases.values():
            if lease.runner and now > lease.deadline:
                lease.runner, lease.losses = None, lease.losses + 1
            if lease.losses >= MAX_LOSSES:
                reason = f"{MAX_LOSSES} runners were lost while running it"
                given_up.append(Result(probe_id=lease.probe.id, status="unavailable", reason=reason))
            elif not lease.runner and now >= lease.deadline and self.idle(lease.probe.device, lease.probe.gpus):
                self.send(lease.probe)
        return given_up

    def accept(self, result: Result) -> bool:
        """Whether the result is final. If not, the probe runs again."""
        lease = self.leases.get(result.probe_id)
        self._just_finished[(lease and lease.runner) or result.runner] = result.probe_id
        self._forget(result.evicted, (lease and lease.runner) or result.runner)
        if lease and result.transient and lease.retries < len(RETRY_DELAYS):
            lease.runner, lease.deadline = None, time.monotonic() + RETRY_DELAYS[lease.retries]
            lease.retries += 1
            return False
        self.leases.pop(result.probe_id, None)
        return True

    def cancel(self, run_id: str) -> None:
        for probe_id in [probe_id for probe_id, lease in self.leases.items() if lease.probe.run_id == run_id]:
            del self.leases[probe_id]
            self.fleet.cancel(probe_id)
        self.fleet.release(run_id)

    def _forget(self, evicted: Sequence[str], runner: str) -> None:
        self._crowded |= bool(evicted)
        for host in {heartbeat.host for heartbeat in self.heartbeats if heartbeat.name == runner}:
            for build in evicted:
                self._installed[host].pop(build, None)
