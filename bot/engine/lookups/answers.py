"""Routes each lookup to what can answer it. A failure to find out is an answer too."""

import hashlib
import io
import tarfile
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bot.builds.commits.history import list_commits
from bot.builds.model import Catalog, History
from bot.builds.releases.listing import PYPI, Listing
from bot.engine.drafting import endpoint
from bot.engine.lookups import binaries, hub_revisions, suspects
from bot.model.lookups import (
    Afterwards,
    Archive,
    Builds,
    ChangesThatRan,
    Commits,
    Drafting,
    HubModel,
    Lines,
    Lookup,
    NativeChanges,
    NearestWheel,
    Printed,
    PrivateTree,
    Recorded,
    Reply,
    Suspects,
    Traced,
    answer_type,
)
from bot.oracles.output import condensed
from runners.activity import Activity
from runners.cache.blobs import MAX_BLOB_BYTES, Blobs
from runners.cache.entries import Cache
from runners.cache.trees import write_atomically
from runners.contract import Model
from runners.errors import Unavailable
from runners.fetch.git import mirror
from runners.retries import retried
from runners.settings import RunnerSettings

PYPI_MAX_AGE_SECONDS = 600  # what PyPI itself allows caches

GitCredentials = Callable[[str], Mapping[str, str]]  # for a scope, the environment that lets git fetch


def no_credentials(scope: str) -> Mapping[str, str]:
    return {}


def unanswered(lookup: Lookup[Any], problem: str) -> Model | None:
    """The answer that says why there is none. None where the search could not take that as an answer."""
    model = answer_type(lookup.key)
    fields = model.model_fields
    asked = {name: value for name, value in lookup if name in fields and fields[name].is_required()}
    return model.model_validate({**asked, "problem": problem}) if "problem" in fields else None


class Lookups:
    def __init__(self, settings: RunnerSettings, credentials: GitCredentials = no_credentials) -> None:
        self.cache = Cache(settings.home, settings.cache_budget)
        self.blobs = Blobs(settings.home / "blobs")
        self.listings = self.cache.root / "listings"
        self.credentials = credentials
        self.sandboxed = settings.sandboxed

    def answer(self, lookup: Lookup[Any], scope: str, activity: Activity | None = None) -> Model:
        try:
            return retried(lambda: self._ask(lookup, scope, activity or Activity()), activity=activity)
        except Unavailable as error:
            if answer := unanswered(lookup, str(error)):
                return answer
            raise

    def _ask(self, lookup: Lookup[Any], scope: str, activity: Activity) -> Model:
        match lookup:
            case Builds():
                return self.catalog(lookup.listing, activity)
            case Commits():
                return self._history(lookup, scope, activity)
            case Suspects() | ChangesThatRan() | Afterwards():
                with mirror(lookup.repo, self.cache, activity, self.credentials(scope)) as repository:
                    return suspects.answer(lookup, repository, self.blobs)
            case NativeChanges() | NearestWheel():
                with mirror(lookup.repo, self.cache, activity, self.credentials(scope)) as repository:
                    return binaries.answer(lookup, repository)
            case HubModel():
                return hub_revisions.pin(lookup, activity)
            case Drafting():
                return endpoint.ask(lookup) if self.sandboxed else Reply(problem="a draft needs the sandbox")
            case PrivateTree():
                return self._archive(lookup, scope, activity)
            case Printed():
                return Lines(lines=condensed((self.blobs.get(lookup.blob) or b"").decode(), lookup.versions))
        from bot.engine.lookups import tensors  # numpy is slow to import, and most runs record nothing

        if isinstance(lookup, Recorded):
            first, second = self.blobs.get(lookup.first), self.blobs.get(lookup.second)
            return tensors.compare_recordings(first, second, lookup.tolerance, lookup.precision)
        assert isinstance(lookup, Traced)
        return tensors.first_departure(self.blobs.get(lookup.reference), self.blobs.get(lookup.suspect))

    def catalog(self, listing: Listing, activity: Activity | None = None) -> Catalog:
        saved = self.listings / hashlib.sha256(listing.model_dump_json().encode()).hexdigest()
        if saved.exists() and time.time() - saved.stat().st_mtime < PYPI_MAX_AGE_SECONDS:
            return Catalog.model_validate_json(saved.read_bytes())
        from bot.builds.releases.index import list_builds  # slow to import, and a saved listing needs none of it

        catalog = list_builds(listing, activity)
        if listing.index == PYPI and not listing.nightly_indexes and not catalog.problem:
            self.listings.mkdir(exist_ok=True)
            write_atomically(saved, catalog.model_dump_json(exclude_defaults=True).encode())
        return catalog

    def _history(self, lookup: Commits, scope: str, activity: Activity) -> History:
        with mirror(lookup.repo, self.cache, activity, self.credentials(scope)) as repository:
            repository.fetch()
            for revision in (lookup.old, lookup.new):
                name = revision.commit or revision.name or ""
                if len(name) in (40, 64) and name.isalnum():
                    repository.require(name, lookup.ref)
            options: dict[str, Any] = lookup.model_dump(include={"ends_only", "nightly_subject"})
            return list_commits(repository, lookup.old, lookup.new, **options)

    def _archive(self, lookup: PrivateTree, scope: str, activity: Activity) -> Archive:
        packed = io.BytesIO()
        with (
            mirror(lookup.repo, self.cache, activity, self.credentials(scope)) as repository,
            tempfile.TemporaryDirectory(dir=self.cache.root) as folder,
        ):
            repository.require(lookup.commit)
            repository.check_out(lookup.commit, Path(folder, "tree"), addresses_from=lookup.base)
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
                archive.add(Path(folder, "tree"), ".")
        if packed.tell() > MAX_BLOB_BYTES:
            return Archive(problem=f"a private repository's tree must pack to {MAX_BLOB_BYTES // 1000**2} MB or less")
        return Archive(blob=self.blobs.put(packed.getvalue()))
