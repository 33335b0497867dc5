"""Values and failures are shown as they were."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.model.finding import Culprit, Finding, Minimal, Observed, Shown, Verdict
from bot.oracles.statements import describe
from bot.present import markdown, terminal
from bot.present.compose import compose
from bot.present.document import Verbatim
from bot.reasons import quoted
from runners.contract import Statement
from runners.instruments.tails import EARLIER
from tests.present.test_text_stays_text import GITHUB
from tests.support.simulation import raises, simulate

ORDINARY = "".join(f"step {number} went well\n" for number in range(200))
TRACEBACK = 'Traceback (most recent call last):\n  File "script.py", line 2, in <module>\nValueError: no'
CHAINED = f"{TRACEBACK}\n\nDuring handling of the above exception, another exception occurred:\n\n{TRACEBACK}"


@given(st.text("a `|*&<", min_size=1, max_size=8).filter(str.strip))
def test_a_value_a_symptom_and_a_commits_subject_keep_their_spaces_and_backticks(value):
    shown = Shown(reported=value, expected=value, observed=[Observed(build="1.0", value=quoted(value))])
    culprit = Culprit(kind="commit", commit="a" * 40, subject=value)
    finding = Finding(run_id="r", verdict=Verdict(kind="changed"), shown=shown, symptom=quoted(value), culprit=culprit)
    spans = [child for token in GITHUB.parse(markdown.render(compose(finding))) for child in token.children or ()]
    assert [span.content for span in spans if span.type == "code_inline"][-5:] == [value] * 5
    assert terminal.line([Verbatim(value)]).plain == value


def test_a_printed_table_keeps_the_spaces_that_align_its_first_line():
    assert describe(Statement(output="   a\n0  1 \n")) == quoted("   a\n0  1 ")


def test_the_reports_statement_is_not_shown_as_part_of_the_smallest_script():
    minimal = Minimal(script="f(0)", test="def test(): f(0)", lines=(3, 1), confirmed=True)
    finding = Finding(run_id="r", verdict=Verdict(kind="always_fails"), shown=Shown(statement="f(x)"), minimal=minimal)
    assert "In the original script:\n\n```python\nf(x)" in markdown.render(compose(finding))


def test_what_cannot_be_seen_in_a_value_is_spelled_out():
    assert terminal.line([Verbatim("é\t\xa0\u200b\x1b[0m")]).plain == r"é\t\xa0\u200b\x1b[0m"


@pytest.mark.parametrize(
    ("stdout", "stderr", "shown"),
    [
        (ORDINARY, TRACEBACK, TRACEBACK),
        ("", ORDINARY + TRACEBACK, TRACEBACK),
        ("", f"{TRACEBACK}\n{ORDINARY}{CHAINED}", CHAINED),
        ("got 63", TRACEBACK, f"got 63\n{TRACEBACK}"),
        ("", "\r1/3\r2/3\r3/3\nit broke\n", "3/3\nit broke"),
        (ORDINARY, "it broke", "\n".join([EARLIER, *ORDINARY.splitlines()[-5:], "it broke"])),
    ],
    ids=["long output", "long log", "caught earlier", "short output", "progress bar", "no traceback"],
)
def test_a_failure_opens_with_the_error_and_not_with_ordinary_output(stdout, stderr, shown):
    assert simulate(lambda *_: raises() | {"stdout": stdout, "stderr": stderr}, 1).failure == shown


def test_a_long_traceback_is_cut_between_lines_and_says_so():
    frames = [f'  File "module_{number}.py", line 1, in call' for number in range(200)]
    stderr = "\n".join(["Traceback (most recent call last):", *frames, "ValueError: " + "x" * 4000])
    first, *middle, last = simulate(lambda *_: raises() | {"stderr": stderr}, 1).failure.split("\n")
    assert first == EARLIER and middle == frames[-len(middle) :] and last.startswith("ValueError: x")
