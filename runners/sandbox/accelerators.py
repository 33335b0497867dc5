"""Finds this machine's GPUs and TPU chips, and what a sandbox needs to use each."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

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
CARD = re.compile(r"Product Name\s*:([^\n]+).*?GPU UUID\s*:\s*(\S+).*?Minor Number\s*:\s*(\d+)", re.DOTALL)


@dataclass(frozen=True)
class Accelerator:
    id: str
    description: str
    nodes: tuple[Path, ...]
    env: dict[str, str]
    folders: tuple[Path, ...] = ()
    capability: str | None = None
    known_as: str = ""  # to CUDA, outside a sandbox


@dataclass(frozen=True)
class Driver:
    version: str | None = None
    cuda: str | None = None  # the newest that it runs


def find_gpus(root: Path) -> tuple[list[Accelerator], Driver]:
    """Those that the operator has given to this process."""
    if not shutil.which("nvidia-smi"):
        return [], Driver()
    report = run_tool(["nvidia-smi", "--query"]).stdout
    version, cuda = (
        re.search(rf"{name} Version\s*:\s*([\d.]+)", report) for name in ("(?:Driver|KMD)", "CUDA(?: UMD)?")
    )
    table = run_tool(["nvidia-smi", "--query-gpu=uuid,compute_cap", "--format=csv,noheader"]).stdout
    capabilities = dict(re.findall(r"^(\S+), *(\d+\.\d+)$", table, re.MULTILINE))  # old drivers do not say
    driver_folders = _driver_folders()
    env = {"LD_LIBRARY_PATH": ":".join(map(str, driver_folders))} if driver_folders else {}
    if not _existing(root, "dev/nvidia-uvm"):  # made on first use, by a helper that a sandbox cannot run
        run_tool([sys.executable, "-I", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"], env=env)
    shared = _existing(root, "dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia-uvm-tools")
    folders = (*_existing(root, "sys/module/nvidia", "sys/module/nvidia_uvm"), *driver_folders)
    gpus = []
    for index, (name, uuid, minor) in enumerate(CARD.findall(report)):
        nodes = (*shared, *_existing(root, f"dev/nvidia{minor}"))
        gpus.append(Accelerator(uuid, name.strip(), nodes, env, folders, capabilities.get(uuid), str(index)))
    return _given(gpus, root), Driver(version and version[1], cuda and cuda[1])


def find_tpus(root: Path) -> list[Accelerator]:
    chips = [
        (pci, generation)
        for pci in sorted(root.glob("sys/bus/pci/devices/*"))
        if (pci / "vendor").read_text().strip() == GOOGLE_PCI_VENDOR  # network and disk controllers share it
        and (generation := TPU_PCI_DEVICES.get((pci / "device").read_text().strip()))
    ]
    settings = {name: os.environ[name] for name in TPU_SETTINGS if name in os.environ}
    alone = {"PJRT_DEVICE": "TPU", "TPU_PROCESS_BOUNDS": "1,1,1", "TPU_CHIPS_PER_PROCESS_BOUNDS": "1,1,1"}
    given = os.environ.get("TPU_VISIBLE_CHIPS")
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
        if given is None or str(number) in _listed(given)
    ]


def _given(gpus: list[Accelerator], root: Path) -> list[Accelerator]:
    """`CUDA_VISIBLE_DEVICES` lists numbers, the beginnings of UUIDs, or slices of a card."""
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus
    words = _listed(given)
    prefixes = tuple(word for word in words if word.startswith("GPU-"))
    whole = [gpu for gpu in gpus if gpu.known_as in words or gpu.id.startswith(prefixes)]
    return whole + [each for word in words if word.startswith("MIG-") for each in _slice(word, gpus, root)]


def _slice(uuid: str, gpus: list[Accelerator], root: Path) -> list[Accelerator]:
    """It is reached through its card's files, and through those that grant access to slices."""
    cards = re.split(r"(?m)^(?=GPU \d)", run_tool(["nvidia-smi", "-L"]).stdout)
    owners = [gpu for gpu in gpus if any(gpu.id in card and uuid in card for card in cards)]
    grants = tuple(sorted(root.glob("dev/nvidia-caps/*")))
    return [
        Accelerator(uuid, f"{gpu.description} slice", gpu.nodes + grants, gpu.env, gpu.folders, gpu.capability, uuid)
        for gpu in owners
    ]


def _driver_folders() -> tuple[Path, ...]:
    """The rest of the host's path may hold a CUDA of its own, which would take the place of a wheel's."""
    folders = map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    return tuple(folder for folder in folders if (folder / "libcuda.so.1").exists() and folder.name != "stubs")


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _existing(root: Path, *paths: str) -> tuple[Path, ...]:
    return tuple(root / path for path in paths if (root / path).exists())
