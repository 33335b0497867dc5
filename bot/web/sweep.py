"""A sweep's page: one file, which sorts and filters by itself."""

from collections.abc import Sequence
from datetime import date

from bot.present.backlog import GROUPS, Entry, counts, in_order
from bot.web.page import TEMPLATES


def sweep_page(name: str, entries: Sequence[Entry]) -> str:
    return TEMPLATES.get_template("sweep.html").render(
        name=name, day=date.today(), entries=in_order(entries), groups=GROUPS, counts=counts(entries)
    )
