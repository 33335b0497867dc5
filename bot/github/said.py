"""What a comment has said of its issue, and the one rule by which the service, the Action and a sweep add to that.

They need not share a store, so each comment carries this in its hidden first line.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from bot.recipe.settings import VerdictKind
from runners.contract import Model


class Said(Model):
    state: Literal["running", "stands", "retracted"]
    asked: bool  # someone with rights chose what ran
    question: str = ""  # a digest of what ran, and how; the versions are no part of it
    kind: VerdictKind | None = None
    answer: str | None = None  # a digest of its title; None for a bisect, which says more than any title of its kind
    finished: float = 0

    def covers(self, other: "Said") -> bool:
        return self.kind == other.kind and self.answer in (None, other.answer)


def newest(said: Iterable[Said]) -> Said | None:
    """The verdict whose label the issue wears."""
    return max((each for each in said if each.state == "stands"), key=lambda each: each.finished, default=None)


def is_news(unasked: Said, said: Sequence[Said]) -> bool:
    """Whether a verdict that nobody asked for is worth a comment."""
    if any(each.state == "running" for each in said):  # a command's answer is on its way
        return False
    if any(each.state == "retracted" and each.covers(unasked) for each in said):
        return False
    commanded = newest(each for each in said if each.asked)
    if commanded and commanded.question != unasked.question:  # a maintainer knew better than the text
        return False
    last = newest(said)
    return not last or (unasked.finished > last.finished and not last.covers(unasked))
