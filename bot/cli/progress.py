"""What the terminal shows while a command's runs are going."""

import sys

from rich.console import Console, Group
from rich.live import Live

from bot.builds.model import short
from bot.engine.coordinator import Coordinator
from bot.report import compose, terminal
from bot.report.wording import name_of, number
from bot.store.runs import Runs


def follow(coordinator: Coordinator, runs: Runs, owner: str) -> None:
    console = Console(stderr=True)
    logged: set[tuple[str, int]] = set()
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while run_ids := runs.open_ids(owner):
            coordinator.step()
            finding = coordinator.finding(run_ids[0])
            if finding and console.is_terminal:
                running = [terminal.line([line]) for line in _running(coordinator, run_ids[0])]
                live.update(Group(terminal.render(compose.progress(finding)), *running), refresh=True)
            elif finding:
                for position, decision in enumerate(finding.trace):
                    if decision.outcome and (finding.run_id, position) not in logged:
                        logged.add((finding.run_id, position))
                        what = name_of(decision.build, decision.twist, decision.device, decision.variant)
                        text = terminal.line([f"{what}: {decision.outcome} ({decision.seconds:.1f} s)"])
                        print(text.plain, file=sys.stderr)


def _running(coordinator: Coordinator, run_id: str) -> list[str]:
    return [
        f"⏳ {short(record.target.build)} on {record.target.device}: {stage}"
        + "".join(f", {name} {number(value)}" for name, value in metrics.items())
        for record, stage, metrics in coordinator.running(run_id)
    ]
