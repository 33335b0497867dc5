"""The smallest script, and its test."""

from bot.model.finding import Finding
from bot.present.document import Block, Code, Fold, Paragraph, Strong
from bot.present.wording import count


def minimal_blocks(finding: Finding) -> list[Block]:
    if not (minimal := finding.minimal):
        return []
    before, after = minimal.lines
    sentences = [
        "The budget ran out, so it may shrink further." * minimal.cut_short,
        "It was stopped before this was run in a fresh process." * (not minimal.confirmed),
        "Its test has not been run under pytest." * (minimal.confirmed and not minimal.tested),
        f"Of the compiler's back ends, the first to fail is `{minimal.backend}`." * bool(minimal.backend),
    ]
    opening = Strong(f"The smallest script has {count(after, 'line')}, from {before}.")
    return [
        Paragraph([opening, *(f" {each}" for each in sentences if each)]),
        Code(minimal.script, "python", whole=True),
        Fold("As a test for pytest", [Code(minimal.test, "python", whole=True)], brief=True),
    ]
