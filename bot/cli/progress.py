"""What the terminal shows while a command's runs are going."""

import sys
import time
from dataclasses import dataclass, field

from rich.console import Console
from rich.live import Live

from bot.api import Session
from bot.model.finding import Finding
from bot.present import compose, terminal
from bot.present.document import Bullets, Cell, Paragraph
from bot.present.metrics import figure
from bot.present.outcomes import Marks
from bot.present.progress import Now, stage_of, status
from bot.present.wording import name_of

QUIET_SECONDS = 30  # the longest that a log goes without a line
REDRAW_SECONDS = 0.2


def follow(session: Session) -> None:
    """A terminal gets a table that is redrawn; a file or a pipe gets a line for each thing that happens."""
    console, journal, next_redraw = Console(stderr=True), Journal(), 0.0
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while run_ids := session.open_runs():
            session.step()
            first = session.status(run_ids[0])
            finding, now = first.finding, first.now
            if not console.is_terminal:
                for line in journal.news(finding, now):
                    print(terminal.line(line).plain, file=sys.stderr)
            elif time.monotonic() >= next_redraw and not finding.done:
                next_redraw = time.monotonic() + REDRAW_SECONDS
                others = [Paragraph([f"Other runs still going: {len(run_ids) - 1}."])] if run_ids[1:] else []
                live.update(terminal.render([*compose.progress(finding, now), *others]), refresh=True)


@dataclass
class Journal:
    run_id: str = ""
    stage: str = "queued"
    last_line: float = 0
    provisional: str | None = None
    logged: set[int] = field(default_factory=set)

    def news(self, finding: Finding, now: Now) -> list[Cell]:
        """Each new result; and the status, when the stage or the verdict so far has changed, or all is quiet."""
        if finding.run_id != self.run_id:
            self.run_id, self.stage, self.last_line, self.logged = finding.run_id, "queued", 0, set()
            self.provisional = None
        ended = [at for at, decision in enumerate(finding.trace) if decision.outcome and at not in self.logged]
        self.logged.update(ended)
        lines: list[Cell] = [[_result(finding, at)] for at in ended]
        stage = stage_of(finding, now) if now.in_hand else self.stage
        provisional = finding.provisional.kind if finding.provisional else self.provisional
        provisional = "decided" if finding.decided else provisional
        is_quiet = not lines and now.seconds - self.last_line >= QUIET_SECONDS
        if not finding.done and ((stage, provisional) != (self.stage, self.provisional) or is_quiet):
            self.stage, self.provisional = stage, provisional
            for block in status(finding, now):
                lines += [block.spans] if isinstance(block, Paragraph) else []
                lines += [[item] for item in block.items] if isinstance(block, Bullets) else []
        self.last_line = now.seconds if lines else self.last_line
        return lines


def _result(finding: Finding, position: int) -> str:
    decision = finding.trace[position]
    what = name_of(decision.build, decision.twist, decision.device, decision.variant)
    values = "".join(f", {name} {figure(value, 6)}" for name, value in decision.metrics.items())
    return f"{what}: {Marks(finding).of_run(decision).word}{values} ({decision.seconds:.1f} s)"
