"""A sweep's page: one file, which sorts and filters by itself and holds each report's evidence."""

from collections.abc import Sequence
from datetime import date

from bot.present.backlog import GROUPS, Entry, counts, in_order
from bot.store.runs import Runs
from bot.web.page import SCRIPT, TEMPLATES, Saving, evidence, policy, source_of
from runners.cache.blobs import Blobs

SWEEP_SCRIPT = SCRIPT + source_of("sweep.js")
ROOM_IN_PAGES = 5  # the reports share as much room for logs and pictures as this many saved pages have


def sweep_page(name: str, entries: Sequence[Entry], runs: Runs, blobs: Blobs) -> str:
    share = ROOM_IN_PAGES / max(ROOM_IN_PAGES, len(entries))

    def evidence_of(entry: Entry, number: int) -> str | None:
        """One run that cannot be read must not cost the page."""
        try:
            run = runs.get(entry.run_id)
            return evidence(runs, run, blobs, Saving(share, f"r{number}-")) if run else None
        except (ValueError, KeyError):
            return None

    return TEMPLATES.get_template("sweep.html").render(
        name=name,
        day=date.today(),
        entries=in_order(entries),
        groups=GROUPS,
        counts=counts(entries),
        evidence_of=evidence_of,
        saved=True,
        script=SWEEP_SCRIPT,
        policy=policy(served=False, script=SWEEP_SCRIPT),
    )
