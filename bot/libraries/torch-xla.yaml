source: https://github.com/pytorch/xla
needs_build_line: true
generators: [codegen/*, WORKSPACE, "*BUILD", bazel/*, openxla_patches/*]
commit_file: torch_xla/version.py
undeclared: [numpy, packaging, setuptools]
companions: [torch, torchvision, torchaudio]
# torch_xla does not declare torch.
paired: ["torch=={major}.{minor}.*"]
ceilings:
  ">=2,<3": ["torchaudio<{major}.{minor_plus[1]}", "torchvision<0.{minor_plus[16]}"]
device_requires:
  tpu: ["torch-xla[tpu]"]
# These pin a libtpu that PyPI lacks.
device_links:
  tpu:
    "<2.7":
      - https://storage.googleapis.com/libtpu-releases/index.html
      - https://storage.googleapis.com/libtpu-wheels/index.html
starts_on: xla-cpu
