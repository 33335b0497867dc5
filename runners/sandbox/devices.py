"""What this machine offers, and how a probe gets the accelerators that it asks for, to itself."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import compress, islice
from pathlib import Path

from runners.activity import Activity
from runners.cache.locks import try_lock
from runners.contract import SCRIPT_DEVICES, Device, Environment
from runners.cuda import has_kernels
from runners.errors import Unavailable
from runners.sandbox.accelerators import TPU_SETTINGS, Accelerator, find_gpus, find_tpus
from runners.sandbox.bubblewrap import Sandbox


@dataclass(frozen=True)
class Hardware:
    accelerators: dict[Device, list[Accelerator]] = field(default_factory=dict)
    cuda_driver: str | None = None  # the newest CUDA that it runs
    driver_version: str | None = None

    @classmethod
    def detect(cls, root: Path = Path("/")) -> "Hardware":
        gpus, driver = find_gpus(root)
        found: dict[Device, list[Accelerator]] = {"cuda": gpus, "tpu": find_tpus(root)}
        return cls({device: chips for device, chips in found.items() if chips}, driver.cuda, driver.version)

    @property
    def gpus(self) -> int:
        return len(self.accelerators.get("cuda", ()))

    def offers(self) -> dict[Device, str]:
        described = {device: f"{len(chips)} x {chips[0].description}" for device, chips in self.accelerators.items()}
        return {"cpu": f"{os.cpu_count()} cores", "xla-cpu": f"{os.cpu_count()} cores", **described}

    def choose_flavour(self, wanted: Environment, *, or_any: bool) -> Environment:
        """The first wheel that has kernels for the cards here. `or_any` is for a report about their lack."""
        if wanted.lock is not None or wanted.wheel not in [flavour.wheel for flavour in wanted.flavours]:
            return wanted
        cards = self.accelerators.get("cuda", [])
        for flavour in wanted.flavours:
            if all(has_kernels(flavour.cuda, card.capability) for card in cards):
                return wanted.model_copy(update={"wheel": flavour.wheel, "own_index": flavour.own_index})
        if or_any:
            return wanted
        names = ", ".join(dict.fromkeys(card.description for card in cards))
        raise Unavailable(f"none of its wheels that this driver runs has kernels for {names}")

    @contextmanager
    def attach(self, device: Device, sandbox: Sandbox, activity: Activity, count: int = 1) -> Iterator[None]:
        """Waits for accelerators that no other probe holds."""
        sandbox.env |= {"REPRO_DEVICE": SCRIPT_DEVICES[device], "CUDA_VISIBLE_DEVICES": "", "TPU_SKIP_MDS_QUERY": "1"}
        if device in ("cpu", "xla-cpu"):
            sandbox.env["PJRT_DEVICE"] = "CPU"
            yield
            return
        if device not in self.accelerators:
            raise Unavailable(f"this runner has no {device} device")
        if device == "tpu" and (missing := [name for name in TPU_SETTINGS if name not in os.environ]):
            raise Unavailable(f"the runner's settings lack {', '.join(missing)}")
        if count > len(chips := self.accelerators[device]):
            raise Unavailable(f"it needs {count} GPUs, and this runner has {len(chips)}")
        while True:
            with ExitStack() as held:  # all or none, or two probes could wait for each other
                locks = (
                    held.enter_context(try_lock(sandbox.settings.home / "locks" / f"{device}-{each.id}"))
                    for each in chips
                )
                free = list(islice(compress(chips, locks), count))
                if len(free) == count:
                    _expose(free, sandbox, device)
                    yield
                    return
            activity.report(f"waiting for a free {device} device")
            activity.cancelled.wait(0.2)
            activity.check()


def _expose(chips: Sequence[Accelerator], sandbox: Sandbox, device: Device) -> None:
    for node in dict.fromkeys(node for chip in chips for node in chip.nodes):
        sandbox.expose_device(node)
    for folder in chips[0].folders:
        sandbox.mount(folder)
    sandbox.env |= chips[0].env
    if device == "cuda":
        # By number, since torch 1.13 and Inductor cannot read a UUID. CUDA counts only the cards whose files it sees.
        renumbered = sandbox.settings.sandboxed and all(chip.known_as.isdigit() for chip in chips)
        names = map(str, range(len(chips))) if renumbered else (chip.known_as for chip in chips)
        sandbox.env |= {"CUDA_VISIBLE_DEVICES": ",".join(names), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
