aliases: [pytorch]
helper: 1
cuda_pins: [pytorch-cuda]
imports: {nn: torch.nn, F: torch.nn.functional, optim: torch.optim}

timers: [torch.utils.benchmark]
disturbed_by_tracing: [torch.compile, torch._dynamo, torch.profiler]
waits_for_gpu: [torch.cuda.synchronize]
compiler:
  call: torch.compile
  backends: [eager, aot_eager, inductor]
  options_of_last: [mode, options]

source: https://github.com/pytorch/pytorch
needs_build_line: true
commit_file: torch/version.py
nightly_subject: 'nightly release \(([0-9a-f]{40})\)'
flavour_indexes:
  cpu: https://download.pytorch.org/whl/cpu
  cu118: https://download.pytorch.org/whl/cu118
  cu126: https://download.pytorch.org/whl/cu126
  cu128: https://download.pytorch.org/whl/cu128
  cu130: https://download.pytorch.org/whl/cu130
nightly_indexes:
  cpu: https://download.pytorch.org/whl/nightly/cpu
  cu126: https://download.pytorch.org/whl/nightly/cu126
  cu130: https://download.pytorch.org/whl/nightly/cu130
from_own_index: [torchvision, torchaudio, triton, pytorch-triton]
default_cuda:
  ">=2.14": cu132
  ">=2.11": cu130
  ">=2.8": cu128
  ">=2.7": cu126
  ">=2.5": cu124
  ">=2.1": cu121
  ">=1.13": cu117
  ">=1.5": cu102
  ">=1.3": cu101
  ">=1.2": cu100
  "<1.2": cu90
# Some releases import these without declaring them. The cut-off date keeps numpy below 2 where it must be.
undeclared: [numpy, packaging, setuptools]
companions: [torchvision, torchaudio, torch-xla]
device_requires:
  xla-cpu: ["torch-xla=={major}.{minor}.*"]
  tpu: ["torch-xla[tpu]=={major}.{minor}.*"]
# These pin a libtpu that PyPI lacks.
device_links:
  tpu:
    "<2.7":
      - https://storage.googleapis.com/libtpu-releases/index.html
      - https://storage.googleapis.com/libtpu-wheels/index.html
