import io
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from bot.model.finding import Culprit, Decision, Finding, Row, Summary, Verdict
from bot.model.target import Override
from bot.present import markdown, terminal
from bot.present.compose import compose
from bot.reasons import quoted, reason
from tests.support.samples import sample

HOSTILE = [
    "@someone",
    "```",
    "````\n",
    "`",
    "|",
    "\\",
    "\n",
    "\r",
    "<img src=x>",
    "</details>",
    "<!-- reprobot x -->",
    "#12",
]
HOSTILE += [
    "[a](http://b)",
    "![a](b)",
    "http://b",
    "\x1b[2J",
    "\x1b]0;x\x07",
    "\x9b",
    "\u202e",
    "[bold]",
    "**",
    "# ",
    "&lt;",
    " ",
]
TEXTS = st.lists(st.sampled_from(HOSTILE) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def finding_with(text):
    lane = {"device": "cpu", "variant": text}
    summary = Summary(mean=1, runs=1, curve=[(0, 1), (1, 2)])
    return Finding(
        run_id="r",
        package="lib",
        verdict=Verdict(
            kind="regression",
            last_good="1",
            first_bad="2",
            newest="2",
            reason=quoted(f"a {text}"),
            limits=(reason("quoted", text=text),),
        ),
        culprit=Culprit(kind="commit", commit="a" * 40, subject=text),
        rows=[
            Row(
                build="2",
                outcome="other_failure",
                runs=1,
                detail=quoted(f"d {text}"),
                twist=Override(day=text),
                metrics={f"m{text}": summary},
                **lane,
            )
        ],
        symptom=quoted(f"E {text}"),
        failure=f"{text}\nfailed",
        notes=(quoted(f"n {text}"),),
        trace=[
            Decision(
                build="2",
                twist=Override(day=text),
                reason=reason("quoted", text=text),
                outcome="fail",
                seconds=1,
                **lane,
            )
        ],
    )


def structure(body):
    tokens = GITHUB.parse(body)
    inline = {child.type for token in tokens for child in token.children or ()}
    return [token.type for token in tokens], inline - {"text", "code_inline"}


@settings(max_examples=sample(400))
@given(TEXTS)
def test_no_text_changes_a_comments_structure_or_mentions_anyone(text):
    body = markdown.render(compose(finding_with(text)))
    assert structure(body) == structure(markdown.render(compose(finding_with("plain"))))
    assert not re.search(r"@\w|<!--|[\x1b\x9b\u202e]", body)


@given(TEXTS)
def test_no_text_reaches_a_terminal_as_an_escape_code(text):
    console = Console(file=io.StringIO(), color_system=None)
    console.print(terminal.render(compose(finding_with(text)), unfold=True))
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", console.file.getvalue())


def test_rich_markup_is_shown_as_typed():
    assert terminal.line(["[bold]x[/bold]"]).plain == "[bold]x[/bold]"


def test_an_over_long_report_keeps_its_verdict():
    finding = finding_with("x").model_copy(update={"failure": "é" * 100_000, "notes": (quoted("n" * 70_000),)})
    body = markdown.render(compose(finding))
    assert body.startswith("**Regression in lib 2.**") and "Shortened" in body
    assert len(body.encode()) < 65_000
