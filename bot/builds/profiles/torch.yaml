source: https://github.com/pytorch/pytorch
needs_build_line: true
commit_file: torch/version.py
nightly_subject: 'nightly release \(([0-9a-f]{40})\)'
flavour_indexes:
  cpu: https://download.pytorch.org/whl/cpu
  cu118: https://download.pytorch.org/whl/cu118
  cu126: https://download.pytorch.org/whl/cu126
  cu130: https://download.pytorch.org/whl/cu130
nightly_indexes:
  cpu: https://download.pytorch.org/whl/nightly/cpu
  cu126: https://download.pytorch.org/whl/nightly/cu126
  cu130: https://download.pytorch.org/whl/nightly/cu130
# Some releases import these without declaring them. The cut-off date keeps numpy below 2 where it must be.
undeclared: [numpy, packaging, setuptools]
companions: [torchvision, torchaudio, torch-xla]
device_requires:
  xla-cpu: ["torch-xla=={major}.{minor}.*"]
  tpu: ["torch-xla[tpu]=={major}.{minor}.*"]
