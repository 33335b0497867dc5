"""A report's verdict survives edits that change nothing about its bug."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.engine.tasks import make_task
from bot.reading.reader import assemble, read_markdown
from tests.support.judging import finding_for
from tests.support.samples import sample
from tests.support.simulation import answer

LIBRARY = """\
import warnings
__version__ = "1.{minor}"
def works(): return 1
def area(side): return side * side if {minor} == 0 else 2 * side
def load(text):
    if {minor}: raise ValueError("bad separator in the text")
def check(side):
    if not {minor}: raise ValueError("the side is negative")
def noisy():
    if {minor}: warnings.warn("invalid value in noisy", RuntimeWarning)
"""
REPORTS = {
    "value": ("print(lib.area(3))", "Actual: `6`\n\nExpected: `9`"),
    "error": ("lib.load('1,2')", "```\nValueError: bad separator in the text\n```"),
    "assertion": ("assert lib.area(3) == 9", "The check fails."),
    "missing error": ("lib.check(-1)", "This should raise a ValueError."),
    "warning": ("lib.noisy()", "```\na.py:2: RuntimeWarning: invalid value in noisy\n```"),
}
LINE_EDITS = {
    "a true assertion first": lambda lines: ["assert lib.works() == 1", *lines],
    "a true assertion last": lambda lines: [*lines, "assert lib.works() == 1"],
    "a version check": lambda lines: ["assert lib.__version__ == '1.1'", *lines],
    "a working example first": lambda lines: ["print(lib.area(2))", *lines],
}
LAYOUTS = {
    "as it is": "\n".join,
    "a comment": lambda lines: "\n".join(["# Cut down from our program.", *lines]),
    "semicolons": "; ".join,
}
WRAPPINGS = [
    "{}",
    "def main():\n{}\nmain()",
    "def main():\n{}",
    "def main():\n{}\nif __name__ == '__main__':\n    main()",
]


@pytest.mark.parametrize("kind", REPORTS)
@settings(max_examples=sample(10))
@given(
    edits=st.lists(st.sampled_from(list(LINE_EDITS)), unique=True, min_size=1),
    layout=st.sampled_from(list(LAYOUTS)),
    wrapping=st.sampled_from(WRAPPINGS),
    version=st.sampled_from(["", "lib 1.1"]),
)
def test_the_verdict_survives(index, kind, edits, layout, wrapping, version):
    for minor in () if index.projects else (0, 1):
        index.add("lib", f"1.{minor}", LIBRARY.format(minor=minor), on=minor)
    line, said = REPORTS[kind]
    lines = [line]
    for edit in edits:
        lines = LINE_EDITS[edit](lines)
    body = textwrap.indent(LAYOUTS[layout](lines), "    " * wrapping.startswith("def"))
    text = f"```python\nimport lib\n{wrapping.format(body)}\n```\n{said}\n\n{version}"
    task = make_task(assemble(read_markdown(text), overrides={"package": "lib", "versions": ">=1"}))
    assert answer(finding_for(task, steady=True)) == ("regression", "1.0", "1.1", None), text
