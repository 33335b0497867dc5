"""An accuracy table on cached builds, against a plain script that computes its cells in turn. Downloads about 6 GB.

Usage: python -m benchmarks.accuracy [--small] [--home FOLDER]
"""

import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.compiling import ANOTHER, pythons_of
from benchmarks.harness import command_line, ours, prepare, report, timed
from bot.present import markdown
from bot.present.compose import compose
from bot.store.database import Database
from bot.store.runs import Runs
from tests.support.index import Index
from tests.support.tables import MODEL_FILE, errors

MODELS = ("timm/resnet18.a1_in1k", "distilbert/distilgpt2")
TINY = "import timm, torch, transformers\ntiny = lambda: (torch.nn.Tanh(), (torch.ones(2, 3),))\n"
LOADS = """\
import copy, timm, torch, transformers

resnet = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
gpt = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False).eval()
"""
PLAIN = f"""{LOADS}
def scores(model, given):
    answer = model(given)
    return getattr(answer, "logits", answer).double()

def cast(model, given, dtype):
    return copy.deepcopy(model).to(dtype), given.to(dtype) if given.is_floating_point() else given

torch.set_grad_enabled(False)
for model, given in ((resnet, torch.randn(4, 3, 224, 224)), (gpt, torch.randint(1000, 9000, (4, 16)))):
    exact = scores(*cast(model, given, torch.float64))
    for got in (
        scores(model, given),
        scores(torch.compile(model), given),
        scores(*cast(model, given, torch.bfloat16)),
        torch.cat([scores(model, sample[None]) for sample in given]),
    ):
        print((got - exact).norm() / exact.norm(), (got.argmax(-1) == exact.argmax(-1)).double().mean())
"""


def by_hand(pythons, script, folder, **variables):
    (folder / "plain.py").write_text(script)
    own = {"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "HF_HOME": str(folder / "hub"), **variables}
    for python in pythons:
        env = os.environ | own | {"PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run([python, folder / "plain.py"], env=env, capture_output=True, check=True)


def race(home, folder, arguments, *, prepares, plain):
    """Both sides have the weights, and Inductor's cache as another script leaves it."""
    (folder / "tiny.py").write_text(TINY)
    finding = ours(home, "accuracy", *arguments, "--modes", "eager")[1]
    if prepares:
        ours(home, "accuracy", f"{folder}/tiny.py:tiny", *arguments[-2:], "--modes", "compile")
    pythons = list(pythons_of(home, finding))
    by_hand(pythons, prepares, folder)
    baseline, _ = timed(lambda: by_hand(pythons, plain, folder, HF_HUB_OFFLINE="1"))
    seconds, finding = ours(home, "accuracy", *arguments, "--modes", "eager,compile,bf16,batch")
    assert {cell["outcome"] for cell in finding["accuracy"]} == {"pass"}, finding["accuracy"]
    print(markdown.render(compose(Runs(Database(home)).finding(finding["run_id"]))[:2]))
    report("An accuracy table; a plain script on each build in turn", baseline, seconds, "s")


def race_on_a_toy(home, folder):
    with closing(Index()) as index:
        os.environ["REPROBOT_DEFAULT_INDEX"] = index.url
        for version in ("1.0", "1.1"):
            index.add("lib", version, errors())
        (folder / "net.py").write_text(MODEL_FILE)
        race(home, folder, [f"{folder}/net.py:net", "--package", "lib"], prepares="", plain="import lib")


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--home", type=Path, help="a REPROBOT_HOME that may have the builds already")
    options = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = options.home or Path(scratch, "home"), Path(scratch)
        if options.small:
            race_on_a_toy(home, folder)
        else:
            race(home, folder, [*MODELS, "--versions", "2.12.0,2.14.0"], prepares=LOADS + ANOTHER, plain=PLAIN)
