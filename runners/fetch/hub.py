"""Models from the hub: fetched once, outside the sandbox, and laid out where each generation of client looks."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from packaging.version import Version

from runners.activity import Activity
from runners.cache.entries import Cache, digest
from runners.cache.trees import remove_tree, tree_size
from runners.contract import WEIGHTS, Package, Pretrained
from runners.errors import Unavailable
from runners.sandbox.bubblewrap import Sandbox
from runners.settings import GB
from runners.tools import run_tool

CLIENT = Path(__file__).with_name("hub_client.py")
OLD_TOKENIZERS = Path(__file__).parents[1] / "harness" / "old_tokenizers.py"
SETTINGS = ("HF_ENDPOINT", "HF_HUB_DISABLE_XET", "HF_HUB_DOWNLOAD_TIMEOUT")
DESCRIBE_SECONDS = 90
# Releases before these fetch by address, and know nothing of the hub's cache.
READS_THE_CACHE = {"transformers": "4.22", "diffusers": "0.3", "sentence-transformers": "2.3", "tokenizers": "0.14"}
# How clients say that they wanted more than was fetched, or that they refuse its format. Either differs by release.
NOT_SERVED = re.compile(
    r"OfflineModeIsEnabled|LocalEntryNotFoundError|[Oo]ffline mode is enabled|outgoing traffic has been disabled"
    r"|cannot find the requested files|ouldn't connect to '|does not appear to have a file named|no file named"
    r"|upgrade torch to at least v2\.6"
)


def describe(name: str, revision: str, activity: Activity) -> dict[str, Any]:
    """The revision's commit and files, or the problem."""
    deadline = time.monotonic() + DESCRIBE_SECONDS

    def watch() -> None:
        if time.monotonic() > deadline:
            raise Unavailable("the model hub does not answer", transient=True)

    return _ask(["describe", name, revision], activity, watch)


def provide(
    models: Sequence[Pretrained],
    packages: Sequence[Package],
    sandbox: Sandbox,
    cache: Cache,
    activity: Activity,
    held: ExitStack,
) -> None:
    versions = {package.name: package.version for package in packages}
    old = {name for name, first in READS_THE_CACHE.items() if Version(versions.get(name, first)) < Version(first)}
    home = sandbox.scratch / "hub"  # writable, for locks and remote code; the files in it are links
    home.mkdir()
    seen = sandbox.mount(home, "/repro/hub", writable=True)
    sandbox.env |= {"HF_HOME": seen, "HF_HUB_OFFLINE": "1", "TRANSFORMERS_OFFLINE": "1"}
    room = int(sandbox.settings.model_gb * GB)
    for model in (model for model in models if model.commit):
        cached = f"hub/models--{model.name.replace('/', '--')}"
        snapshot = f"{cached}/snapshots/{model.commit}"
        for files in filter(None, _to_fetch(model, "safetensors" in versions)):
            folder = _fetched(model, files, room, cache, activity, held)
            room -= sum((folder / file).stat().st_size for file in files)
            if room < 0:
                raise _too_large(model)
            mounted = sandbox.mount(folder, f"/models/{folder.name}")
            for file in files:
                _link(home / snapshot / file, f"{mounted}/{file}")
        reference = home / cached / "refs" / model.revision
        reference.parent.mkdir(parents=True, exist_ok=True)
        reference.write_text(str(model.commit))
        if old - {"tokenizers"} or ("tokenizers" in old and "transformers" not in versions):
            _link(sandbox.scratch / "work" / model.name, f"{seen}/{snapshot}")  # they take a folder of that name first
    if "tokenizers" in old:
        _link(home / "startup" / "sitecustomize.py", sandbox.mount(OLD_TOKENIZERS, "/repro/old_tokenizers.py"))
        sandbox.env["PYTHONPATH"] += f":{seen}/startup"


def notes_on(models: Sequence[Pretrained]) -> list[str]:
    return [
        f"the model {model.name} was fetched beforehand, at revision {model.commit[:10]}"
        if model.commit
        else f"the model {model.name} was not fetched: {model.problem}"
        for model in models
    ]


def not_served(models: Sequence[Pretrained], stderr: str) -> str | None:
    """Why a script that wrote `stderr` says nothing about its build."""
    if not models or not NOT_SERVED.search(stderr.partition("Traceback (most recent")[2]):
        return None
    absent = notes_on([model for model in models if not model.commit])
    return absent[0] if absent else "this build cannot load the model from the files that were fetched beforehand"


def _to_fetch(model: Pretrained, reads_safetensors: bool) -> tuple[list[str], list[str]]:
    """The small files, which every build shares, and the weights in one format."""
    weights = [file for file in model.files if WEIGHTS.search(file)]
    small = [file for file in model.files if file not in weights]
    if model.either_format:
        best = ".safetensors" if reads_safetensors else ".bin"
        folders = {Path(file).parent for file in weights if file.endswith(best)}
        weights = [file for file in weights if file.endswith(best) or Path(file).parent not in folders]
    return small, weights


def _fetched(
    model: Pretrained, files: Sequence[str], room: int, cache: Cache, activity: Activity, held: ExitStack
) -> Path:
    def fetch(folder: Path) -> None:
        def watch() -> None:  # the sizes that the hub states are only its word
            size = tree_size(folder)
            activity.report(f"fetching {model.name}, {size // 1000**2} MB")
            if size > room + 1000**2:
                raise _too_large(model)

        answer = _ask(["fetch", model.name, str(model.commit), str(folder), str(room), *files], activity, watch)
        if "problem" in answer:
            raise Unavailable(f"the model {model.name} was not fetched: {answer['problem']}")
        if answer["size"] > room:
            raise _too_large(model)
        remove_tree(folder / ".cache")

    name = f"model-{digest(os.environ.get('HF_ENDPOINT'), model.name, model.commit, files)}"
    folder = held.enter_context(cache.use(name, fetch, activity))
    cache.trim()
    return folder


def _too_large(model: Pretrained) -> Unavailable:
    return Unavailable(f"with {model.name}, the script's models are larger than REPROBOT_MODEL_GB allows")


def _ask(arguments: Sequence[str], activity: Activity, watch: Callable[[], None]) -> dict[str, Any]:
    env = {name: os.environ[name] for name in SETTINGS if name in os.environ}
    with tempfile.TemporaryDirectory() as home:  # which holds no token
        env |= {"HF_HOME": home, "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        done = run_tool([sys.executable, "-P", CLIENT, *arguments], activity, env=env, on_tick=lambda *_: watch())
    if done.returncode:
        raise Unavailable("the model hub cannot be reached", log=done.stderr, transient=True)
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def _link(path: Path, to: str) -> None:
    """The first model to claim a path keeps it. No link is followed, since each leads out of the scratch folder."""
    if not any(each.is_symlink() for each in (path, *path.parents)) and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(to)
