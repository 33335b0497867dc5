"""The acceptance run of a device: all that verdicts there rely on, tried through the real runner and its sandbox."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bot.oracles.obstacles import OUT_OF_MEMORY
from bot.oracles.precision import is_less_exact
from runners.activity import Activity
from runners.contract import Device, Environment, Launch, Probe, Result
from runners.runner import Runner

PROBE_SECONDS = 240
TF32_AT_MOST = 1e-2
START = """\
import os, sys, torch
device = os.environ["REPRO_DEVICE"]
if device == "xla":
    import torch_xla
values = torch.arange(16.0).reshape(4, 4)

def multiply():
    assert torch.equal((values.to(device) @ values.to(device)).cpu(), values @ values), "a product came out wrong"

"""
KERNEL = f"{START}multiply()\n"
COMPILE = f"""{START}
backend = {{"xla": "openxla", "tpu": "tpu"}}.get(device, "inductor")
compiled = torch.compile(lambda x: (x * 2).sin().sum(0), backend=backend, fullgraph=True)
assert torch.allclose(compiled(values.to(device)).cpu(), (values * 2).sin().sum(0), atol=1e-4), "it differs from eager"
assert device != "cuda" or "triton" in sys.modules, "Triton was not used"
"""
ONLY_ON_A_DEVICE = f"{START}multiply()\nvalues.to(device).numpy()\n"
ACCURACY = """\
import torch, repro_accuracy.modes.eager

def net():
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = {tf32}
    layers = [torch.nn.Conv2d(32, 64, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(64 * 14 * 14, 256)]
    return torch.nn.Sequential(*layers), (torch.randn(8, 32, 16, 16),)

repro_accuracy.measure(lambda: repro_accuracy.models.from_function(net), repro_accuracy.modes.eager)
"""
# Only CUDA asserts on the device. Elsewhere, a crash while the device is open stands in for that.
ASSERTION = f"""{START}multiply()
if device != "cuda":
    os.abort()
values.to(device)[torch.tensor([99], device=device)].cpu()
"""
TOO_LARGE = f"{START}multiply()\ntorch.ones(2**22, 2**22, device=device).cpu()\n"
FORK = f"""{START}
if not (child := os.fork()):
    multiply()
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0, "the fork could not use the device"
multiply()
"""
RANKS = f"""{START}
rank = int(os.environ["RANK"])
torch.distributed.init_process_group("nccl" if device == "cuda" else "gloo")
total = torch.tensor([rank + 1.0], device=f"cuda:{{rank}}" if device == "cuda" else "cpu")
torch.distributed.all_reduce(total)
assert total.item() == 3, "the ranks did not add up"
"""


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    name: str
    passed: bool | None  # None where it does not apply
    found: str
    seconds: float


class Acceptance:
    def __init__(self, runner: Runner, environment: Environment, device: Device) -> None:
        self.runner, self.environment, self.device = runner, environment, device

    def trials(self) -> Iterator[Trial]:
        """Each gives what it found, or None where it does not apply. None is tried unless a kernel runs."""
        steps: dict[str, Callable[[], str | None]] = {
            "A kernel in the sandbox": self._kernel,
            "`torch.compile`": self._compile,
            "An error that only the device shows": self._device_error,
            "An accuracy cell against the CPU": self._accuracy,
            "The same with TF32": self._tf32,
            "A device-side assertion, and the next probe": self._assertion,
            "Running out of memory, and the next probe": self._out_of_memory,
            "A fork before the device starts": self._fork,
            "Two ranks": self._ranks,
        }
        for name, step in steps.items():
            started = time.monotonic()
            try:
                found = step()
                passed = True if found else None
            except Failed as failure:
                found, passed = str(failure), False
            yield Trial(name, passed, found or "does not apply here", time.monotonic() - started)
            if not passed and step == self._kernel:
                return

    def _kernel(self) -> str:
        result = self._passing(KERNEL)
        torch = next((each.version for each in result.packages if each.name == "torch"), "")
        return f"torch {torch} on {result.device_seen}"

    def _compile(self) -> str:
        self._passing(COMPILE)
        return "agrees with eager, through Triton" if self.device == "cuda" else "agrees with eager"

    def _device_error(self) -> str | None:
        if self.device == "cpu":
            return None
        self._passing(ONLY_ON_A_DEVICE, on="cpu")
        result = self._run(ONLY_ON_A_DEVICE)
        if result.status != "exited" or not result.raised or result.raised.type == "AssertionError":
            raise Failed(_ending(result))
        return f"{result.raised.type} there, and a pass on the CPU"

    def _accuracy(self) -> str:
        own, usual = self._error(), self._error(on="cpu")
        found = f"{own:.1e} from float64, and {usual:.1e} on the CPU"
        if is_less_exact(own, usual, "float32", 2048):
            raise Failed(found)
        return found

    def _tf32(self) -> str | None:
        if self.device != "cuda":
            return None
        found = f"{(error := self._error(tf32=True)):.1e} from float64"
        if not error < TF32_AT_MOST:
            raise Failed(found)
        return found

    def _assertion(self) -> str:
        result = self._run(ASSERTION)
        shows = "device-side assert" in _ending(result) if self.device == "cuda" else result.signal == "SIGABRT"
        return self._survived(result, shows and result.status != "unavailable", "it counts as a failure")

    def _out_of_memory(self) -> str:
        result = self._run(TOO_LARGE)
        is_told = result.status == "limit" or bool(OUT_OF_MEMORY.search(f"{_ending(result)} {result.stderr}"))
        return self._survived(result, is_told, "it is known for what it is")

    def _fork(self) -> str:
        self._passing(FORK)
        return "the fork and its parent both compute"

    def _ranks(self) -> str | None:
        if self.device != "cpu" and (self.device != "cuda" or self.runner.hardware.gpus < 2):
            return None
        self._passing(RANKS, ranks=2)
        return f"they add up, over {'NCCL' if self.device == 'cuda' else 'gloo'}"

    def _survived(self, result: Result, is_right: bool, words: str) -> str:
        if not is_right:
            raise Failed(_ending(result))
        self._passing(KERNEL)
        return f"{words}, and the next probe passes"

    def _error(self, on: Device | None = None, *, tf32: bool = False) -> float:
        result = self._passing(ACCURACY.format(tf32=tf32), on)
        distances = [each for measured in result.measured for each in measured.distances]
        if not distances:
            raise Failed(result.stderr[-200:] or "nothing was measured")
        return distances[0].error

    def _passing(self, script: str, on: Device | None = None, ranks: int = 0) -> Result:
        result = self._run(script, on, ranks)
        if result.status != "exited" or result.exit_code:
            raise Failed(_ending(result))
        return result

    def _run(self, script: str, on: Device | None = None, ranks: int = 0) -> Result:
        probe = Probe(
            id="doctor",
            run_id="doctor",
            environment=self.environment,
            device=on or self.device,
            script=script,
            timeout=PROBE_SECONDS,
            launch=Launch(ranks=ranks),
            gpus=max(1, ranks),
        )
        return self.runner.run(probe, Activity())


def _ending(result: Result) -> str:
    raised = result.raised and f"{result.raised.type}: {result.raised.message}"
    ending = result.reason or raised or result.signal or (result.exit_code and result.stderr[-200:]) or "it passed"
    return " ".join(ending.split())[:300]
