source: https://github.com/google-pytorch/torch_tpu
needs_build_line: true
starts_on: tpu
helper: 2
