"""Asks again for the deliveries that never arrived. GitHub never does so by itself, and only an App can ask."""

import time
from datetime import UTC, datetime
from itertools import takewhile

from github.HookDelivery import HookDeliverySummary
from github.PaginatedList import PaginatedList

from bot.github.client import Client, understanding_errors, unless_missing
from bot.store.deliveries import WANTED_ACTIONS, Deliveries

KEPT_SECONDS = 3 * 24 * 3600  # by GitHub
OVERLAP_SECONDS = 1800  # an attempt can enter the list late
PACE_SECONDS = 1  # between two requests to redeliver, as GitHub asks of all writes
APP_DELIVERIES = "/app/hook/deliveries"  # PyGithub has no method for these
LISTED_UNTIL = "deliveries listed until"


def ask_for_missed(client: Client, deliveries: Deliveries) -> int:
    """Reads back to where the last whole pass began, however many other events a busy repository has put between."""
    began = time.time()
    since = max(began - KEPT_SECONDS, (deliveries.database.mark(LISTED_UNTIL) or 0) - OVERLAP_SECONDS)
    oldest = datetime.fromtimestamp(since, UTC)
    with client.app() as app:
        listed = PaginatedList(HookDeliverySummary, app.requester, APP_DELIVERIES)
        attempts = [
            attempt
            for attempt in takewhile(lambda attempt: (attempt.delivered_at or oldest) >= oldest, listed)
            if attempt.action in WANTED_ACTIONS.get(str(attempt.event), ())
        ]
        arrived = {attempt.guid for attempt in attempts if attempt.status_code in range(200, 300)}
        missed = {
            attempt.guid: attempt.id
            for attempt in reversed(attempts)
            if attempt.guid not in arrived and not deliveries.has(str(attempt.guid))
        }
        for number, attempt_id in enumerate(missed.values()):
            time.sleep(PACE_SECONDS if number else 0)
            with unless_missing(), understanding_errors():
                app.requester.requestJsonAndCheck("POST", f"{APP_DELIVERIES}/{attempt_id}/attempts")
    deliveries.database.set_mark(LISTED_UNTIL, began)
    return len(missed)
