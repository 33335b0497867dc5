"""With stand-ins for the driver's files and for torch. None of this has touched a GPU or a TPU."""

import itertools
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from runners.sandbox.accelerators import TPU_SETTINGS
from runners.sandbox.devices import Hardware

NVIDIA_SMI = (
    "CUDA Version : 12.4\n"
    + "".join(
        f"GPU 0{n}\n  Product Name : NVIDIA A10G\n  GPU UUID : GPU-{n}{n}\n  Minor Number : {n}\n" for n in (0, 1)
    )
    + "GPU-00, 8.6\nGPU-11, 8.6\n"
)
TORCH = """\
import types
__version__ = "1.5.1"
cuda = types.SimpleNamespace(
    is_available=lambda: {available}, device_count=lambda: 1, max_memory_allocated=lambda: {allocated},
    get_device_name=lambda _: "A10G", get_device_capability=lambda _: (8, 6))
class Tensor:
    __add__ = cpu = lambda self, *_: self
def ones(*_, **__):
    if {unsupported}:
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
    return Tensor()
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    root = tmp_path / "machine"
    files = {
        "bin/nvidia-smi": f"#!/bin/sh\nprintf '{NVIDIA_SMI}'",
        "dev/nvidiactl": "",
        "dev/nvidia0": "",
        "dev/nvidia1": "",
    }
    for slot, device in enumerate(["0x0042", "0x005e"]):  # a network card of the same vendor, and a TPU
        files |= {f"sys/bus/pci/devices/{slot}/vendor": "0x1ae0\n", f"sys/bus/pci/devices/{slot}/device": device}
    for name, text in {**files, "dev/accel0": ""}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
    return root


@pytest.fixture
def on_cuda(run_probe, index, machine):
    def on_cuda(script="import torch", available=True, allocated=1, unsupported=False, **fields):
        wheel = index.add(
            "torch", "1.5.1", TORCH.format(available=available, allocated=allocated, unsupported=unsupported)
        )
        return run_probe(script, wheel, device="cuda", hardware=Hardware.detect(machine), **fields)

    return on_cuda


def test_hardware_is_detected(machine):
    hardware = Hardware.detect(machine)
    assert (hardware.offers()["cuda"], hardware.offers()["tpu"]) == ("2 x NVIDIA A10G", "1 x TPU v4")
    assert hardware.cuda_driver == "12.4"
    assert [card.capability for card in hardware.accelerators["cuda"]] == ["8.6", "8.6"]


def test_each_probe_sees_one_gpu_and_no_two_share_it(on_cuda, machine):
    script = f"import os, time\nstart = time.time()\ntime.sleep(0.5)\nprint(*sorted(os.listdir('{machine}/dev')), start, time.time())"
    on_cuda()
    with ThreadPoolExecutor(3) as threads:
        seen = [result.stdout.split() for result in threads.map(on_cuda, [script] * 3)]
    assert all(len(words) == 4 and words[1] == "nvidiactl" for words in seen)
    spans = sorted((gpu, float(start), float(end)) for gpu, _, start, end in seen)
    assert all(one[0] != other[0] or one[2] <= other[1] for one, other in itertools.pairwise(spans))


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({"available": False}, "fell back"),
        ({"unsupported": True}, "not support A10G (sm_86)"),
        ({"allocated": 0}, "never used cuda"),
    ],
)
def test_a_device_that_was_not_really_used_is_unavailable(on_cuda, trouble, reason):
    result = on_cuda(**trouble)
    assert result.status == "unavailable"
    assert reason in result.reason


def test_an_unsupported_gpu_counts_where_it_is_the_symptom(on_cuda):
    assert on_cuda("import torch\ntorch.ones(1)", unsupported=True, fails_with="no kernel image").status == "exited"


def test_the_device_is_verified_even_after_a_crash(on_cuda):
    result = on_cuda("import os\nos.abort()")
    assert (result.signal, result.device_seen) == ("SIGABRT", "A10G (sm_86)")


def test_a_tpu_gets_its_chip_and_settings_or_says_which_are_missing(run_probe, machine, monkeypatch):
    script = "import os\nprint(*map(os.environ.get, ['REPRO_DEVICE', 'PJRT_DEVICE', 'TPU_VISIBLE_CHIPS', 'TPU_SKIP_MDS_QUERY']))"
    assert "TPU_WORKER_ID" in run_probe(script, device="tpu", hardware=Hardware.detect(machine)).reason
    for name in TPU_SETTINGS:
        monkeypatch.setenv(name, "0")
    result = run_probe(script, device="tpu", hardware=Hardware.detect(machine))
    assert (result.stdout, result.status) == ("xla TPU 0 1\n", "unavailable")  # there is no torch_xla to verify it


def test_the_device_is_verified_in_a_sandbox_that_the_script_never_touched(run_probe, index, machine):
    torch = TORCH.format(available="not __import__('os').path.exists('/tmp/planted')", allocated=1, unsupported=False)
    script = "import os\nos.symlink('/', '/tmp/planted')\nos.abort()"
    result = run_probe(script, index.add("torch", "1.5.1", torch), device="cuda", hardware=Hardware.detect(machine))
    assert (result.status, result.device_seen) == ("signalled", "A10G (sm_86)")


def test_a_gpu_that_only_a_child_process_opens_was_used(on_cuda, machine):
    script = f"import subprocess\nsubprocess.run('exec 3< {machine}/dev/nvidiactl; sleep 3', shell=True)"
    assert on_cuda(script, allocated=0).status == "exited"
    itself = f"import time\nheld = open('{machine}/dev/nvidiactl')\ntime.sleep(0.5)"
    assert "never used" in on_cuda(itself, allocated=0).reason


@pytest.mark.skipif(not shutil.which("cc"), reason="the stand-in for the driver is compiled")
def test_cuda_is_started_once_so_that_its_device_files_exist(machine, monkeypatch):
    source = f'#include <stdio.h>\nint cuInit(int flags) {{ return fclose(fopen("{machine}/dev/nvidia-uvm", "w")); }}'
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", machine / "libcuda.so.1"], input=source, text=True, check=True
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(machine))
    assert machine / "dev/nvidia-uvm" in Hardware.detect(machine).accelerators["cuda"][0].nodes


@pytest.mark.parametrize(("pci", "name"), [("0x0063", "v5e"), ("0x006f", "v6e"), ("0x0076", "7x")])
def test_each_generation_of_tpu_is_detected(machine, pci, name):
    (machine / "sys/bus/pci/devices/1/device").write_text(pci)
    assert Hardware.detect(machine).offers()["tpu"] == f"1 x TPU {name}"


def says(machine, text):
    (machine / "bin/nvidia-smi").write_text(f"#!/bin/sh\nprintf '{text}'")


def test_a_new_drivers_words_are_read_and_a_result_records_them(on_cuda, machine):
    says(machine, NVIDIA_SMI.replace("CUDA Version : 12.4", "KMD Version : 610.43.02\nCUDA UMD Version : 13.3"))
    assert Hardware.detect(machine).cuda_driver == "13.3"
    script = "import torch, types\ntorch.version = types.SimpleNamespace(cuda='13.0')"
    assert on_cuda(script).device_seen == "A10G (sm_86), driver 610.43.02, CUDA 13.0"


SEES = "import os\nprint(os.environ['CUDA_VISIBLE_DEVICES'], os.environ.get('LD_LIBRARY_PATH'), *sorted(os.listdir('{}/dev')))"


@pytest.mark.parametrize("given", ["1", " 1, 7", "GPU-1"])
def test_a_worker_keeps_to_the_cards_that_it_was_given_and_a_script_knows_them_by_number(
    on_cuda, machine, monkeypatch, given
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", given)
    assert on_cuda(SEES.format(machine)).stdout.split() == ["0", "None", "nvidia1", "nvidiactl"]
    assert "needs 2 GPUs, and this runner has 1" in on_cuda(gpus=2).reason
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "cuda" not in Hardware.detect(machine).offers()


def test_a_probe_can_have_two_cards(on_cuda, machine):
    assert on_cuda(SEES.format(machine), gpus=2).stdout.split() == ["0,1", "None", "nvidia0", "nvidia1", "nvidiactl"]


def test_a_slice_of_a_card_gets_the_files_that_grant_it(on_cuda, machine, monkeypatch):
    says(
        machine,
        f"{NVIDIA_SMI}GPU 1: A10G (UUID: GPU-11)\n  MIG 1g Device 0: (UUID: MIG-5)\n".replace("GPU 0", "Card 0"),
    )
    (machine / "dev/nvidia-caps").mkdir()
    (machine / "dev/nvidia-caps/nvidia-cap3").touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-5")
    assert on_cuda(SEES.format(machine)).stdout.split() == ["MIG-5", "None", "nvidia-caps", "nvidia1", "nvidiactl"]


def test_of_the_hosts_libraries_only_the_drivers_folder_comes_in(on_cuda, machine, monkeypatch):
    for file in ("toolkit/libcublas.so.12", "toolkit/stubs/libcuda.so.1", "driver/libcuda.so.1"):
        (machine / file).parent.mkdir(exist_ok=True)
        (machine / file).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{machine}/toolkit:{machine}/toolkit/stubs:{machine}/driver")
    assert on_cuda(SEES.format(machine)).stdout.split()[1] == f"{machine}/driver"


def test_a_sandbox_with_a_device_may_lock_all_the_memory_that_its_user_may(on_cuda):
    soft, hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, hard))
    try:
        assert on_cuda("import resource\nprint(resource.getrlimit(resource.RLIMIT_MEMLOCK)[0])").stdout == f"{hard}\n"
    finally:
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (soft, hard))


@pytest.mark.skipif(not shutil.which("cc"), reason="the library is compiled")
def test_a_library_that_asks_for_an_executable_stack_loads(run_probe):
    build = "echo 'int f;' | cc -shared -fPIC -z execstack -xc - -o /tmp/old.so"
    script = f"import ctypes, os\nos.system({build!r})\nctypes.CDLL('/tmp/old.so')\nprint(os.environ['GLIBC_TUNABLES'])"
    assert run_probe(script).stdout == "glibc.rtld.execstack=2\n"


def test_torch_tpu_names_the_device_in_its_own_way_and_is_asked_whether_it_was_used(
    run_probe, index, machine, monkeypatch
):
    for name in TPU_SETTINGS:
        monkeypatch.setenv(name, "0")
    index.add("torch-tpu", "0.2.0")
    module = "import types\nused = []\ntpu = types.SimpleNamespace(is_available=lambda: True, is_initialized=lambda: bool(used))"
    wheel, where = index.add("torch", "2.14.0", module), {"device": "tpu", "hardware": Hardware.detect(machine)}
    script, environment = (
        "import os, torch\ntorch.used.append(print(os.environ['REPRO_DEVICE']))",
        {"requires": ("torch-tpu",)},
    )
    result = run_probe(script, wheel, environment=environment, **where)
    assert (result.stdout, result.status, result.device_seen) == ("tpu\n", "exited", "TPU, through torch-tpu")
    assert "never used tpu" in run_probe("import torch", wheel, environment=environment, **where).reason
