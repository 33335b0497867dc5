"""Takes stored deliveries to their handlers, and asks again for those that never arrived."""

import json
import logging
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from github.HookDelivery import HookDeliverySummary
from github.PaginatedList import PaginatedList

from bot.github import comments, pulls
from bot.github.client import GitHubError, Paused, backoff
from bot.github.context import GitHubContext, repository_of
from bot.recipe.errors import BadInput
from bot.store.deliveries import Deliveries, Delivery

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 40  # about three hours of GitHub being down
MAX_ATTEMPTS_AT_A_BUG = 3
REDELIVERY_WINDOW = timedelta(days=3)
MAX_LISTED_DELIVERIES = 10_000
APP_DELIVERIES = "/app/hook/deliveries"  # PyGithub has no method for these


class Inbox:
    def __init__(self, context: GitHubContext) -> None:
        self.context = context
        self.deliveries = Deliveries(context.database)

    def work(self) -> bool:
        """Whether there was anything to do. Handlers may see a delivery twice."""
        due = self.deliveries.due()
        for delivery in due:
            try:
                self._handle(delivery, json.loads(delivery.body))
            except Paused as pause:
                self.deliveries.postpone(delivery.id, pause.wait or 0, failed=False)
                continue
            except GitHubError as error:
                log.warning("delivery %s: %s", delivery.id, error)
                if error.wait is not None and delivery.attempts < MAX_ATTEMPTS:
                    self.deliveries.postpone(delivery.id, backoff(error, delivery.attempts))
                    continue
            except BadInput as error:
                log.warning("delivery %s: %s", delivery.id, error)
            except Exception:
                log.exception("delivery %s could not be handled", delivery.id)
                if delivery.attempts < MAX_ATTEMPTS_AT_A_BUG:
                    self.deliveries.postpone(delivery.id, 5)
                    continue
            self.deliveries.finish(delivery.id)
        return bool(due)

    def ask_for_missed(self) -> int:
        """GitHub never redelivers by itself. Only an App can ask."""
        oldest = datetime.now(UTC) - REDELIVERY_WINDOW
        with self.context.client.app() as app:
            listed = islice(PaginatedList(HookDeliverySummary, app.requester, APP_DELIVERIES), MAX_LISTED_DELIVERIES)
            attempts = list(takewhile(lambda attempt: (attempt.delivered_at or oldest) >= oldest, listed))
            arrived = {attempt.guid for attempt in attempts if attempt.status_code in range(200, 300)}
            missed = {
                attempt.guid: attempt.id
                for attempt in reversed(attempts)
                if attempt.guid not in arrived and not self.deliveries.has(str(attempt.guid))
            }
            for attempt_id in missed.values():
                app.requester.requestJsonAndCheck("POST", f"{APP_DELIVERIES}/{attempt_id}/attempts")
        return len(missed)

    def _handle(self, delivery: Delivery, payload: Mapping[str, Any]) -> None:
        watches = self.context.watches
        if "repository" in payload:
            watches.remember(repository_of(payload))
        match delivery.event:
            case "issue_comment":
                comments.on_issue_comment(self.context, payload)
            case "pull_request":
                pulls.on_pull_request(self.context, payload, delivery.id)
            case "check_run" | "check_suite":
                pulls.on_rerequested(self.context, payload, delivery.id)
            case "installation" | "installation_repositories":
                named = payload.get("repositories") or []
                removed = payload["action"] in ("deleted", "suspend")
                for repository in payload.get("repositories_removed") or (named if removed else []):
                    watches.forget(repository["full_name"])
                for repository in payload.get("repositories_added") or ([] if removed else named):
                    watches.remember(repository_of(payload, repository))
