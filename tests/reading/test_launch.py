import pytest

from bot.reading.gpu import on_cpu
from bot.reading.launch import as_typed
from bot.reading.reader import assemble, read_markdown

DISTRIBUTED = "import torch.distributed as dist\ndist.init_process_group('gloo')"


def recipe(script, said=""):
    return assemble(read_markdown(f"```python\n{script}\n```\n{said}"))


@pytest.mark.parametrize(
    ("script", "said", "typed"),
    [
        ("import torch", 'Run `TORCH_LOGS="+dynamo,aot" python a.py`.', "TORCH_LOGS=+dynamo,aot python script.py"),
        (
            "import torch",
            "```sh\nexport MODE=1\nCUDA_VISIBLE_DEVICES=3 \\\n python3 a.py\n```",
            "MODE=1 python script.py",
        ),
        ("import torch", "It works with `NO_JIT=1 python a.py`.", "python script.py"),
        ("import torch", "```sh\nA=1 B=1 python a.py\nA=1 B=2 python a.py\n```", "A=1 python script.py"),
        (
            "import sys, torch\nsys.argv",
            "```sh\n$ python a.py --size 3 2>&1 | tee log\n```",
            "python script.py --size 3",
        ),
        (DISTRIBUTED, "```sh\ntorchrun --nproc-per-node 4 a.py\n```", "torchrun --nproc_per_node=4 script.py"),
        (
            DISTRIBUTED,
            "`python -m torch.distributed.run --nproc_per_node=64 a.py`",
            "torchrun --nproc_per_node=8 script.py",
        ),
        (DISTRIBUTED, "", "torchrun --nproc_per_node=2 script.py"),
        (f"{DISTRIBUTED}\ntorch.multiprocessing.spawn(print)", "", "python script.py"),
    ],
)
def test_a_script_is_started_as_the_report_says(script, said, typed):
    assert as_typed(recipe(script, said).claims.launch) == typed


def test_a_guard_does_not_stop_the_cpu_from_standing_in():
    script = "import torch\nif not torch.cuda.is_available():\n    raise SystemExit(2)\nstart('nccl', f'cuda:{rank}')"
    assert on_cpu(script) == "import torch\nif False:\n    raise SystemExit(2)\nstart('gloo', \"cpu\")"


def test_a_report_about_xla_starts_on_an_xla_device():
    assert recipe("import torch, torch_xla").devices == ("xla-cpu",)
