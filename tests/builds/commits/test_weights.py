import pytest

from bot.builds.commits.weights import Clues, weigh
from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Coverage
from runners.fetch.git import mirror

BUSY = "def prepare(value):\n    value += {0}\n    value *= {0}\n    value -= {0}\n    return value\n"


@pytest.fixture
def favourite(repository, home):
    """Of two commits: one changes three lines that run, and the other a single line of `file`."""

    def favourite(file, before, after, ran, text, frames=()):
        start = repository.commit("Start", {"lib/core.py": BUSY.format(1), file: before})
        subjects = {
            repository.commit("Small", {file: after}): "Small",
            (end := repository.commit("Large", {"lib/core.py": BUSY.format(2)})): "Large",
        }
        coverage = Coverage(files={"lib/core.py": {"prepare": (2, 3, 4, 5)}, file: ran})
        with mirror(str(repository.path), Cache(home, 10**9), Activity()) as fetched:
            weights = weigh(fetched, start, end, subjects, Clues([coverage, coverage], frames, text))
        return subjects[max(weights, key=weights.get)]

    return favourite


@pytest.mark.parametrize(
    ("text", "frames", "expected"),
    [
        ("AssertionError import lib; assert lib.run()", (), "Large"),
        ("AssertionError import lib; assert lib.run()", [("lib/shapes.py", "outline")], "Small"),
        ("lib.run(kind='outline')", (), "Small"),
        ("lib.run(dash_margin=True)", (), "Small"),
        ("def check(): return lib.run()", (), "Large"),
    ],
)
def test_a_line_that_the_report_points_at_outweighs_several_that_merely_run(favourite, text, frames, expected):
    code = "def outline(margin):\n    return lib.pad(margin + {})\n"
    assert favourite("lib/shapes.py", code.format(1), code.format(2), {"outline": (2,)}, text, frames) == expected


@pytest.mark.parametrize(
    "code",
    ["def draw(x{}):\n    pass\n", "def draw(\n    first{}\n):\n    pass\n", "class A:\n    def draw(x{}): ...\n"],
)
@pytest.mark.parametrize(
    ("error", "expected"), [("draw() got an unexpected keyword argument 'z'", "Small"), ("it is too late", "Large")]
)
def test_a_signature_is_suspect_once_its_function_refuses_a_call(favourite, code, error, expected):
    before, after = (code.format(rest) + "def other():\n    return 1\n" for rest in (", **more", ""))
    ran = {"other": (before.count("\n"),)}
    assert favourite("lib/shapes.py", before, after, ran, f"TypeError: {error}") == expected
