"""What is claimed of a script, and the ways to read a report's code. Running them settles which is meant."""

from typing import Literal

from bot.reasons import Reason
from runners.contract import Launch, Model

Role = Literal["actual", "expected", "unknown"]
Complaint = Literal[
    "should_raise",
    "warns",
    "should_warn",
    "hangs",
    "slower",
    "leaks",
    "draws",
    "wording",
    "display",
    "notebook",
    "caching",
    "flaky",
    "fails",
    "strides",
    "grows",
    "logs",
    "reversed",  # the script's passing, or the pasted error's absence, may be what is wrong
]


class Quote(Model):
    """A piece of the report that may hold a value."""

    text: str
    role: Role = "unknown"
    exact: bool = True  # it is set apart as output or code, and is no running prose
    statement: str | None = None  # the code that it directly follows
    occurrence: int | None = None  # how often the same code has stood before
    in_comment: bool = False


class Error(Model):
    """An exception or a warning that the report pastes or names."""

    type: str
    message: str = ""
    role: Role = "actual"


class Reading(Model):
    script: str
    notes: tuple[Reason, ...] = ()
    dropped: tuple[str, ...] = ()  # lines that look like code, and do not parse


class Handover(Model):
    """One release saves files, and the readings load them."""

    script: str
    version: str


class Claims(Model):
    readings: tuple[Reading, ...] = ()  # with none, the script runs as it stands, under plain Python
    must_pass: bool = False  # the script is meant to end well, so any error may be the symptom
    quotes: tuple[Quote, ...] = ()
    errors: tuple[Error, ...] = ()
    complaints: tuple[Complaint, ...] = ()
    good_versions: tuple[str, ...] = ()
    newest_version: str | None = None  # of those that it mentions at all
    launch: Launch = Launch()
    handover: Handover | None = None
    counters: tuple[str, ...] = ()  # of its libraries' counters, those that its title is about
    logged: tuple[tuple[str, str], ...] = ()  # the source and text of each line of a log that it pastes
    seconds: float | None = None  # the longest time that it gives

    @property
    def measures(self) -> tuple[str, ...]:
        """The metrics that the harness must take."""
        wanted = {"seconds": "slower", "memory_mb": "leaks"}
        return tuple(name for name, complaint in wanted.items() if complaint in self.complaints)

    def named(self, role: Role, *, warnings: bool = False) -> list[Error]:
        return [each for each in self.errors if each.role == role and each.type.endswith("Warning") == warnings]
