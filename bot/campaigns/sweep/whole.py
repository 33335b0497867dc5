"""A sweep from its start to its results, for the command line and the Action alike."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

from bot import api
from bot.campaigns.sweep.admission import Admission
from bot.campaigns.sweep.backlog import Backlog
from bot.campaigns.sweep.sources import Item
from bot.engine.lookups.answers import Lookups, no_credentials
from bot.engine.renewal import Renewal
from bot.engine.tasks import TaskSettings
from bot.github.issues import Issues
from bot.present.backlog import Entry, unread
from bot.present.sentences import published
from bot.recipe.errors import BadInput
from bot.store.runs import SERVICE
from bot.web.sweep import sweep_page
from runners.cache.blobs import Blobs
from runners.cache.entries import digest
from runners.cache.locks import try_lock
from runners.settings import RunnerSettings, home


@dataclass(frozen=True)
class Sweep:
    name: str  # the folder's path, or the repository's name
    items: Sequence[Item]
    overrides: Mapping[str, Any] = field(default_factory=dict)  # that the items are read with
    issues: Issues | None = None

    @contextmanager
    def start(self, *, no_sandbox: bool = False, runners: int | None = None) -> Iterator[Backlog]:
        """What has not ended with the block is cancelled. Its results serve the next sweep."""
        settings, issues = RunnerSettings.from_environment(), self.issues
        credentials = issues.credentials if issues else no_credentials
        with ExitStack() as stack:
            if not stack.enter_context(try_lock(settings.home / "locks" / f"sweep-{digest(self.name)}")):
                raise BadInput(f"Another sweep of {self.name} is running.")
            session = stack.enter_context(
                api.on_shared_runners(no_sandbox=no_sandbox, runners=runners, credentials=credentials)
            )
            if issues and issues.repository.private and session.owner == SERVICE:  # it fetches with its own credentials
                issues.context.watches.remember(issues.repository)
            limits = TaskSettings.from_environment().model_dump(mode="json", exclude={"redis_url"})
            renewal = Renewal(Lookups(settings, credentials), self.name if issues else "")
            admission = Admission(session, renewal, self.name, digest(self.overrides, limits, version("reprobot")))
            yield stack.enter_context(closing(Backlog(self.items, admission)))

    def page(self, entries: Sequence[Entry]) -> str:
        name = self.name if self.issues else Path(self.name).name
        return sweep_page(name, entries, api.stored().runs, Blobs(home() / "blobs"))


def write_json(entries: Sequence[Entry], file: TextIO) -> None:
    """One finding at a time: together they can be hundreds of megabytes."""
    session = api.stored()
    file.write('{"schema": 1, "findings": [')
    for number, entry in enumerate(entries):
        finding = session.finding(entry.run_id) or unread(entry.unread)
        file.write(",\n" if number else "\n")
        file.write(json.dumps({"source": entry.source, **json.loads(published(finding))}))
    file.write("\n]}\n")
