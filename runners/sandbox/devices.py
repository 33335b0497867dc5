"""Finds this machine's accelerators, and shows a sandbox exactly one of them."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runners.activity import Activity
from runners.cache.locks import try_lock
from runners.contract import SCRIPT_DEVICES, Device, Environment
from runners.cuda import has_kernels
from runners.errors import Unavailable
from runners.sandbox.bubblewrap import Sandbox
from runners.tools import run_tool

GOOGLE_PCI_VENDOR = "0x1ae0"
TPU_PCI_DEVICES = {"0x0027": "v2/v3", "0x005e": "v4", "0x0062": "v5p", "0x0063": "v5e", "0x006f": "v6e", "0x0076": "7x"}
# Without these, importing torch_xla asks the cloud's metadata server and hangs.
TPU_SETTINGS = (
    "TPU_ACCELERATOR_TYPE",
    "TPU_WORKER_ID",
    "TPU_WORKER_HOSTNAMES",
    "TPU_HOST_BOUNDS",
    "TPU_CHIPS_PER_HOST_BOUNDS",
)


@dataclass(frozen=True)
class Accelerator:
    id: str
    description: str
    nodes: tuple[Path, ...]
    env: dict[str, str]
    folders: tuple[Path, ...] = ()
    capability: str | None = None


@dataclass(frozen=True)
class Hardware:
    accelerators: dict[Device, list[Accelerator]] = field(default_factory=dict)
    cuda_driver: str | None = None

    @classmethod
    def detect(cls, root: Path = Path("/")) -> "Hardware":
        gpus, driver = _nvidia(root)
        found: dict[Device, list[Accelerator]] = {"cuda": gpus, "tpu": _tpus(root)}
        return cls({device: chips for device, chips in found.items() if chips}, driver)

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
    def attach(self, device: Device, sandbox: Sandbox, activity: Activity) -> Iterator[None]:
        """Waits for an accelerator that no other probe holds."""
        sandbox.env |= {"REPRO_DEVICE": SCRIPT_DEVICES[device], "CUDA_VISIBLE_DEVICES": "", "TPU_SKIP_MDS_QUERY": "1"}
        if device in ("cpu", "xla-cpu"):
            sandbox.env["PJRT_DEVICE"] = "CPU"
            yield
            return
        if device not in self.accelerators:
            raise Unavailable(f"this runner has no {device} device")
        if device == "tpu" and (missing := [name for name in TPU_SETTINGS if name not in os.environ]):
            raise Unavailable(f"the runner's settings lack {', '.join(missing)}")
        while True:
            for chip in self.accelerators[device]:
                with try_lock(sandbox.settings.home / "locks" / f"{device}-{chip.id}") as held:
                    if held:
                        for node in chip.nodes:
                            sandbox.expose_device(node)
                        for folder in chip.folders:
                            sandbox.mount(folder)
                        sandbox.env |= chip.env
                        yield
                        return
            activity.report(f"waiting for a free {device} device")
            activity.cancelled.wait(0.2)
            activity.check()


def _existing(root: Path, *paths: str) -> tuple[Path, ...]:
    return tuple(root / path for path in paths if (root / path).exists())


def _nvidia(root: Path) -> tuple[list[Accelerator], str | None]:
    if not shutil.which("nvidia-smi"):
        return [], None
    report = run_tool(["nvidia-smi", "--query"]).stdout
    driver = re.search(r"CUDA Version\s*:\s*([\d.]+)", report)
    table = run_tool(["nvidia-smi", "--query-gpu=uuid,compute_cap", "--format=csv,noheader"]).stdout
    capabilities = dict(re.findall(r"^(\S+), *(\d+\.\d+)$", table, re.MULTILINE))  # old drivers do not say
    libraries = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    if not _existing(root, "dev/nvidia-uvm"):  # made on first use, by a helper that a sandbox cannot run
        run_tool([sys.executable, "-I", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"], env=libraries)
    shared = _existing(root, "dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia-uvm-tools")
    gpus = [
        Accelerator(
            uuid,
            name.strip(),
            (*shared, *_existing(root, f"dev/nvidia{minor}")),
            {"CUDA_VISIBLE_DEVICES": uuid, **libraries},
            _existing(root, "sys/module/nvidia", "sys/module/nvidia_uvm"),
            capabilities.get(uuid),
        )
        for name, uuid, minor in re.findall(
            r"Product Name\s*:([^\n]+).*?GPU UUID\s*:\s*(\S+).*?Minor Number\s*:\s*(\d+)", report, re.DOTALL
        )
    ]
    return gpus, driver[1] if driver else None


def _tpus(root: Path) -> list[Accelerator]:
    chips = [
        (pci, generation)
        for pci in sorted(root.glob("sys/bus/pci/devices/*"))
        if (pci / "vendor").read_text().strip() == GOOGLE_PCI_VENDOR  # network and disk controllers share it
        and (generation := TPU_PCI_DEVICES.get((pci / "device").read_text().strip()))
    ]
    settings = {name: os.environ[name] for name in TPU_SETTINGS if name in os.environ}
    alone = {"PJRT_DEVICE": "TPU", "TPU_PROCESS_BOUNDS": "1,1,1", "TPU_CHIPS_PER_PROCESS_BOUNDS": "1,1,1"}
    return [
        Accelerator(
            str(number),
            f"TPU {generation}",
            _existing(root, f"dev/accel{number}")
            or _existing(root, "dev/vfio/vfio", f"dev/vfio/{(pci / 'iommu_group').resolve().name}"),
            {**settings, **alone, "TPU_VISIBLE_CHIPS": str(number)},
            _existing(root, "sys/bus/pci", "sys/devices", "sys/kernel/iommu_groups", "sys/class"),
        )
        for number, (pci, generation) in enumerate(chips)
    ]
