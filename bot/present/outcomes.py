"""What a build or a run is called in one finding. Nothing is said to pass that has not been judged."""

from dataclasses import dataclass, replace

from bot.model.finding import Decision, Finding, Row
from bot.model.target import Target
from bot.present.document import Tone


@dataclass(frozen=True)
class Mark:
    emoji: str
    word: str
    tone: Tone = "plain"

    def __str__(self) -> str:
        return f"{self.emoji} {self.word}"


MARKS = {
    "traced": Mark("🔬", "traced"),
    "screened": Mark("✂️", "screened"),
    "set_aside": Mark("▫️", "set aside"),
    "pass": Mark("✅", "pass", "pass"),
    "fail": Mark("❌", "fail", "fail"),
    "differs": Mark("🔀", "something else"),
    "other_failure": Mark("❓", "other failure"),
    "unavailable": Mark("➖", "unavailable"),
}
RAN, AS_REPORTED, RUNNING = Mark("▫️", "ran"), Mark("📋", "as reported"), Mark("⏳", "running")
MEASURED = Mark("📏", "measured")


class Marks:
    def __init__(self, finding: Finding) -> None:
        self._rows = {row.target: row for row in finding.rows}
        self._compares = any(search.compares for search in finding.searches)
        self._marks = MARKS | {"traced": MEASURED} if finding.accuracy else MARKS
        checks_nothing = finding.verdict.reason and finding.verdict.reason.code.startswith("checks_nothing")
        if finding.verdict.kind == "changed" or checks_nothing:  # nothing says which behaviour is right
            self._marks = MARKS | {"pass": RAN, "fail": AS_REPORTED}
            if all(row.outcome != "fail" for row in finding.rows):  # with no symptom, there is nothing to be unlike
                self._marks["differs"] = RAN
        elif not finding.done and (self._compares or all(row.outcome != "fail" for row in finding.rows)):
            self._marks = MARKS | {"pass": RAN}  # a metric, a tensor or an output may still fail it

    def of_row(self, row: Row) -> Mark:
        mark = self._marks[row.outcome]
        flaky = 0 < row.failures < row.runs
        return replace(mark, word=f"{mark.word} in {row.failures} of {row.runs} runs") if flaky else mark

    def of_run(self, decision: Decision) -> Mark:
        """Where builds are judged beside each other, one run of a failing build shows nothing wrong."""
        if not decision.outcome:
            return RUNNING
        row = self._rows.get(Target(decision.build, decision.device, decision.variant, decision.twist))
        unjudged = row.outcome == "fail" and row.failures == row.runs if row else self._compares
        return RAN if decision.outcome == "pass" and unjudged else self._marks[decision.outcome]
