"""A script that a language model wrote for a report, with what the report itself was found to say of it."""

from typing import Literal

from bot.recipe.claims import Error
from runners.contract import Model


class Drafted(Model):
    model: str
    round: int
    script: str
    packages: tuple[str, ...] = ()
    # The report quotes each of these three.
    actual_error: Error | None = None
    actual_value: str | None = None
    expected_error: Error | None = None
    expected_value: str | None = None
    expected_by: Literal["report", "model"] = "report"  # whose `expected_value` is
    copied: tuple[str, ...] = ()  # the statements that the report has too
