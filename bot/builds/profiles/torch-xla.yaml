source: https://github.com/pytorch/xla
needs_build_line: true
commit_file: torch_xla/version.py
undeclared: [numpy, packaging, setuptools]
companions: [torch, torchvision, torchaudio]
# torch_xla does not declare torch.
paired: ["torch=={major}.{minor}.*"]
device_requires:
  tpu: ["torch-xla[tpu]"]
