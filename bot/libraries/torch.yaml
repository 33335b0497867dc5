aliases: [pytorch]
helper: 1
cuda_pins: [pytorch-cuda]
imports: {nn: torch.nn, F: torch.nn.functional, optim: torch.optim}

timers: [torch.utils.benchmark]
disturbed_by_tracing: [torch.profiler]
waits_for_gpu: [torch.cuda.synchronize]
on_cpu:
  '\bnot torch\.cuda\.is_available\(\)': "False"
  '(?<=assert )torch\.cuda\.is_available\(\)': "True"
  'torch\.cuda\.(set_device|empty_cache)\([^()]*\)': None
  '(?<=["''])nccl(?=["''])': gloo
  'f(["''])cuda:\{\w+\}\1': '"cpu"'
launchers: [torchrun, torch.distributed.run, torch.distributed.launch]
needs_launcher: '(?s)\A(?!.*(MASTER_ADDR|spawn|Process\(|init_method|[sS]tore)).*\binit_(process_group|device_mesh)\('

has_eager_original: [torch.compile, compile, torch.export.export, torch.jit.trace]
counters:
  graph_breaks:
    words: 'graph[ _-]?break'
    count: sum(torch._dynamo.utils.counters["graph_break"].values())
    backend: eager
  recompiles:
    words: 're-?compil'
    count: sum(count - 1 for count in torch._dynamo.convert_frame.FRAME_COMPILE_COUNTER.values())
    least: 2 # once is how a size becomes dynamic
    backend: eager
logs:
  line: '\b[VIW]\d{4} [\d:.]+ +\d+ (?:(?=\S+ (?:\[\S+\] )?\[__)\S+ (?:\[\S+\] )?)?(?P<source>\[__\w+\]|\S+\.py)(?::\d+\])?(?: \[[\d/_!]+\])?(?P<text>.*)'
  variable: TORCH_LOGS
  switchable: '\[__(\w+)\]'
compiler:
  call: torch.compile
  backends: [eager, aot_eager, inductor]
  options_of_last: [mode, options]
  newest_python: {">=2.0,<2.1": 10, ">=2.1,<2.4": 11, ">=2.4,<2.6": 12, ">=2.6,<2.10": 13}
  trace_variable: TORCH_TRACE
  labels:
    eager: "module: dynamo"
    aot_eager: "module: aotdispatch"
    aot_eager_decomp_partition: "module: aotdispatch"
    decomposition: "module: decompositions"
    aot_eager_decomp_partition_crossref: "module: fakeTensor"
    inductor: "module: inductor"
    export: "oncall: export"
    trace: "oncall: jit"

heavy_modules:
  torch: ""
  torch._dynamo: ""
  torch.export._trace: ""
  torch._functorch.aot_autograd: ""
  torch._inductor.compile_fx: ""
  torch._inductor.codegen.cpp: ""
  # Both are the same for every script, and take seconds. Without the warm caches the first compiles C++, perhaps in vain.
  torch._inductor.cpu_vec_isa: |
    import os
    if os.path.isdir("/tmp/after-import"):
        torch._inductor.cpu_vec_isa.valid_vec_isa_list()
  torch._inductor.codecache: getattr(torch._inductor.codecache, "torch_key", int)()
reseeds: {torch: torch.default_generator.seed()}
caches:
  used_by: [torch.compile, compile, torch._inductor, torch._dynamo.optimize]
  cold_for: '(?i)codecache|fresh_\w*cache|cache_(dir|artifact)|(graph|autograd)_cache|disable_caches|precompile|vec_?isa|\bcxx\b|torchinductor_\w*/'
  warm_up: |
    import os, torch, torch._inductor.codecache

    # Each process checks that code for each of the CPU's instruction sets loads. Before 2.14, every check imports torch.
    checks, loaded = getattr(torch._inductor, "cpu_vec_isa", None), []
    if checks and hasattr(checks.VecISA, "check_build"):
        check = checks.VecISA.check_build
        checks.VecISA.check_build = lambda *given: loaded.append(check(*given)) or loaded[-1]

    device = "cuda" if os.environ["REPRO_DEVICE"] == "cuda" else "cpu"
    torch.compile(lambda x: (x * 0.3819).sin().sum(0))(torch.ones(19, 23, device=device))

    if loaded and all(loaded):
        os.mkdir("/tmp/after-import")
        with open("/tmp/after-import/torch._inductor.cpu_vec_isa", "w") as file:
            file.write("VecISA._avx_py_load = 'pass'")

source: https://github.com/pytorch/pytorch
needs_build_line: true
generators: [aten/*, torchgen/*, tools/autograd/*, tools/jit/*, torch/csrc/*, c10/*, caffe2/*, cmake/*]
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
  ">=2.15": cu132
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
companions: [torchvision, torchaudio, torch-xla, torch-tpu]
# torchvision 0.15 goes with torch 2.0. Its newest releases, and torchaudio's, allow any later torch, or any at all.
ceilings:
  ">=2,<3": ["torchaudio<{major}.{minor_plus[1]}", "torchvision<0.{minor_plus[16]}"]
  "<2": ["torchaudio<1"]
bundled: [nvidia-, cuda-toolkit, cuda-bindings, cuda-pathfinder, triton, pytorch-triton]
device_requires:
  xla-cpu: ["torch-xla=={major}.{minor}.*"]
  tpu: ["torch-xla[tpu]=={major}.{minor}.*"]
later_device_requires:
  tpu:
    ">=2.11": ["torch-tpu>=0.2"]
# These pin a libtpu that PyPI lacks.
device_links:
  tpu:
    "<2.7":
      - https://storage.googleapis.com/libtpu-releases/index.html
      - https://storage.googleapis.com/libtpu-wheels/index.html
