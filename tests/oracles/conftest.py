import re

import pytest

from bot.engine.tasks import make_task
from bot.reading.reader import assemble, read_text
from tests.support.judging import finding_for

VARIES = re.compile(r"rand|seed|time|slow|leak|memory|getpid|object\(|metric|hash", re.IGNORECASE)


@pytest.fixture
def judge(index):
    """Runs a text with the real runner, on one release of `lib` for each source: 1.0, 1.1 and so on."""

    def judge(text, *sources, name="report.md", task=None, **files):
        for minor, source in enumerate(sources):
            module = {"module": "lib/__init__", "files": {f"lib/{n}.py": each for n, each in files.items()}}
            index.add("lib", f"1.{minor}", source, on=minor, **module)
        recipe = assemble(read_text(name, text), overrides={"package": "lib", "versions": ">=1"})
        steady = not VARIES.search(" ".join([text, *sources, *files.values()]))
        return finding_for(make_task(recipe, **task or {}), steady=steady)

    return judge
