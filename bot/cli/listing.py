from typing import Annotated

from typer import Option


def list_runs(
    count: Annotated[int, Option(min=1, help="How many, the newest first.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List stored runs."""
    import json
    from datetime import datetime

    from bot.cli import local
    from bot.cli.records import open_runs
    from bot.present.document import Table
    from bot.present.wording import title

    runs = open_runs()
    entries, rows = [], []
    for run in runs.recent(count):
        finding, issue = runs.finding(run.id), runs.issue(run.id)
        summary = title(finding) if finding and run.state == "done" else None
        started, name = datetime.fromtimestamp(run.created).astimezone(), finding and finding.name
        entries.append(
            {
                "run_id": run.id,
                "started": started.isoformat(timespec="seconds"),
                "state": run.state,
                "name": name,
                "repository": issue.repository if issue else run.scope or None,
                "issue": issue and issue.number,
                "verdict": run.kind if summary else None,
                "summary": summary,
            }
        )
        source = f"{issue.repository}#{issue.number}" if issue else run.scope or name or ""
        rows.append([[run.id], [f"{started:%Y-%m-%d %H:%M}"], [source], [summary or run.state]])
    if as_json:
        print(json.dumps(entries, indent=2))
    else:
        local.show([Table(["run", "started", "from", "finding"], rows)])
