"""Takes stored deliveries to their handlers."""

import logging
import sqlite3
import threading
import time
from collections.abc import Mapping
from typing import Any

from bot.github import comments, pulls, triage
from bot.github.client import GitHubError, Paused, backoff
from bot.github.context import GitHubContext, RightsUnknown, repository_of
from bot.recipe.errors import BadInput
from bot.store.deliveries import Deliveries, Delivery

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 40  # about three hours of GitHub being down
MAX_ATTEMPTS_AT_A_BUG = 3
BUG_RETRY_SECONDS = 5
TURN_SECONDS = 30
OUR_BUG = "This could not be handled, because of an error in reprobot. Its operator's log has the details."
RIGHTS_UNKNOWN = (
    "Nothing can run here: GitHub does not tell reprobot who has rights on this repository. "
    "Its token needs push access."
)


class Inbox:
    """Several threads may work at once. Each repository's deliveries stay in order, with one thread at a time."""

    def __init__(self, context: GitHubContext) -> None:
        self.context = context
        self.deliveries = Deliveries(context.database)
        self._in_hand: dict[str, threading.Lock] = {}

    def work(self) -> bool:
        """Whether there was anything to do. Handlers may see a delivery twice."""
        busy, turn_ends = False, time.monotonic() + TURN_SECONDS
        for scope in self.deliveries.scopes_due():
            lock = self._in_hand.setdefault(scope, threading.Lock())
            if not lock.acquire(blocking=False):
                continue
            try:
                for delivery in self.deliveries.due(scope):
                    busy = True
                    self._attempt(delivery)
                    if time.monotonic() > turn_ends:
                        return True
            finally:
                lock.release()
        return busy

    def _attempt(self, delivery: Delivery) -> None:
        try:
            self._handle(delivery, delivery.payload)
        except Paused as pause:
            self.deliveries.postpone(delivery.id, pause.wait or 0, failed=False)
            return
        except GitHubError as error:
            log.warning("delivery %s: %s", delivery.id, error)
            if error.wait is not None and delivery.attempts < MAX_ATTEMPTS:
                self.deliveries.postpone(delivery.id, backoff(error, delivery.attempts))
                return
            self._give_up(delivery, f"This could not be handled: GitHub gave {error.status or 'no answer'}.")
        except RightsUnknown as error:
            log.error("delivery %s: %s", delivery.id, error)
            self._give_up(delivery, RIGHTS_UNKNOWN)
        except BadInput as error:
            self._give_up(delivery, str(error))
        except sqlite3.OperationalError:  # no fault of this delivery's, which waits for the store
            raise
        except Exception:
            log.exception("delivery %s could not be handled", delivery.id)
            if delivery.attempts < MAX_ATTEMPTS_AT_A_BUG:
                self.deliveries.postpone(delivery.id, BUG_RETRY_SECONDS)
                return
            self._give_up(delivery, OUR_BUG)
        self.deliveries.finish(delivery.id)

    def _give_up(self, delivery: Delivery, message: str) -> None:
        try:
            if delivery.event == "issue_comment":
                comments.give_up(self.context, delivery.payload, message)
            elif delivery.event == "issues":
                triage.give_up(self.context, delivery.payload, message)
            elif delivery.event == "pull_request":
                pulls.give_up(self.context, delivery.payload, delivery.id, message)
        except Exception:
            log.exception("delivery %s could not be answered", delivery.id)

    def _handle(self, delivery: Delivery, payload: Mapping[str, Any]) -> None:
        watches = self.context.watches
        if "repository" in payload:
            watches.remember(repository_of(payload))
        match delivery.event:
            case "issue_comment":
                comments.on_issue_comment(self.context, payload)
            case "issues":
                triage.on_issue(self.context, payload)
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
