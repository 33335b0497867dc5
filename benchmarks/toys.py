"""What `--small` runs on, in place of real packages, reports and histories. Its figures mean nothing."""

import json
import os
from contextlib import contextmanager

from tests.support.history import CODE, PROJECT, Repository
from tests.support.index import DOUBLES, Index

PADDING = "".join(f"unused_{number} = {number}\n" for number in range(13))


@contextmanager
def served():
    """An index with `lib`, whose `double` goes wrong in 1.1. Commands that start meanwhile use it."""
    index = Index()
    index.add_releases("lib", ".x")
    os.environ["REPROBOT_DEFAULT_INDEX"] = index.url
    try:
        yield index.url
    finally:
        del os.environ["REPROBOT_DEFAULT_INDEX"]
        index.close()


def reports(folder):
    """One report, long enough to be worth shrinking. It asserts nothing, or the rival would not be asked."""
    folder.mkdir()
    script = f"import lib\n{PADDING}{{4: 'even'}}[lib.double(2)]\n"
    (folder / "lookup.md").write_text(f"```python\n{script}```\nIt ends with:\n```\nKeyError: 6\n```\n")
    return folder


def regression(folder):
    history = Repository(folder / "clone")
    # Of different lengths, or within one second Python would take one commit's bytecode for another's.
    commits = [history.commit("Edit", {**PROJECT, "lib.py": CODE[mark] + "\n" * at}) for at, mark in enumerate("..xx")]
    case = {"package": "lib", "good": commits[0], "bad": commits[-1], "requires": []}
    (folder / "case.json").write_text(json.dumps(case))
    (folder / "script.py").write_text(DOUBLES)
    return folder


def training(folder):
    """As recipes/batchnorm-training.yaml: the accuracy of 1.1 never rises."""
    script = (
        "import lib, repro, time\nfor step in range(20):\n    time.sleep(0.04)\n"
        "    repro.metric('accuracy', min(90, 10 + 40 * step) if lib.double(1) == 2 else 10)"
    )
    recipe = {"package": "lib", "script": script, "metrics": {"accuracy": {"min": 50}}, "variants": {"as-reported": {}}}
    (folder / "training.yaml").write_text(json.dumps(recipe))
    return folder / "training.yaml"
