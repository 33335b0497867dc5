"""All that the language model is told."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.model.finding import Finding
from bot.model.lookups import Message
from bot.model.target import Record
from bot.oracles.statements import describe
from bot.present import markdown
from bot.present.sentences import say
from bot.present.wording import headline
from bot.recipe import code
from bot.recipe.drafted import Drafted
from bot.recipe.model import Recipe
from runners.contract import Result
from runners.known import DISTRIBUTIONS

INSTRUCTIONS = Path(__file__).with_name("instructions.md")
MAX_BUILDS = 3
MAX_STATEMENTS = 8  # the last that showed anything
MAX_CHARS = 500  # of each, and of its output
MAX_SCRIPT_CHARS = 4000
AGAIN = "Reply with a better JSON object, or with `script` as null to give up."


def opening(recipe: Recipe, finding: Finding, records: Sequence[Record]) -> list[Message]:
    allowed = ", ".join(sorted(set(DISTRIBUTIONS.values())))
    instructions = INSTRUCTIONS.read_text(encoding="utf-8").format(package=recipe.package, allowed=allowed)
    parts = [f"<report>\n{recipe.hints.thread}\n</report>"]
    if finding.script:
        parts.append(f"The bot ran this script from the report:\n\n{finding.script[:MAX_SCRIPT_CHARS]}")
    parts += [_what_builds_did(finding, records)] if records else []
    return [Message(role="system", content=instructions), Message(role="user", content="\n\n".join(parts))]


def after_running(reply: str, draft: Drafted, finding: Finding, records: Sequence[Record]) -> list[Message]:
    own = "\n\nYour `expected_value` does not count as the report's." if draft.expected_by == "model" else ""
    return after_refusal(reply, _what_builds_did(finding, records) + own * bool(draft.expected_value))


def after_refusal(reply: str, why: str) -> list[Message]:
    return [Message(role="assistant", content=reply), Message(role="user", content=f"{why}\n\n{AGAIN}")]


def _what_builds_did(finding: Finding, records: Sequence[Record]) -> str:
    """Those at the verdict's boundary come first."""
    ran = [each for each in records if each.result and not each.target.override]
    latest = {each.target.build: each for each in ran if not finding.script or _is_shown(each, finding)}
    verdict = finding.verdict
    telling = dict.fromkeys([verdict.before, verdict.after, verdict.oldest, verdict.newest, *latest])
    chosen = [build for build in telling if build in latest][:MAX_BUILDS]
    lines = [f"The bot's answer: {markdown.inline(headline(finding))}"]
    for row in finding.rows:
        record = latest.pop(row.build, None) if row.build in chosen else None
        if record and record.result:
            lines += [f"\nOn {row.build}:", *_outputs(record.target.script or "", record.result)]
    return "\n".join(lines)


def _is_shown(record: Record, finding: Finding) -> bool:
    """A report may have been read in several ways."""
    return (finding.script or "").endswith(record.target.script or "")


def _outputs(script: str, result: Result) -> Iterator[str]:
    pairs = zip(code.statement_sources(script), result.statements, strict=False)
    showing = [(source, each) for source, each in pairs if describe(each) or each.warnings]
    for source, each in showing[-MAX_STATEMENTS:]:
        yield f">>> {source[:MAX_CHARS]}"
        yield from (text[:MAX_CHARS] for text in (*each.warnings[:2], say(describe(each))) if text)
    if not showing:
        yield (result.reason or result.stderr or result.stdout)[-MAX_CHARS:] or "It showed nothing."
