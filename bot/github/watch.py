"""Runs recipes on each new nightly, or on main where there are no nightlies, and speaks only on a change."""

import logging
import threading

from bot.builds.model import MAIN, Build, History, Revision
from bot.builds.releases.listing import Listing, listing_for
from bot.builds.releases.selection import version_of
from bot.engine.lookups.answers import Lookups
from bot.github import accuracy_watch
from bot.github.client import GitHubError
from bot.github.context import GitHubContext, repository_of
from bot.model.finding import Finding
from bot.model.lookups import Commits
from bot.model.task import Task
from bot.present.titles import title
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe
from bot.store.posts import Post, Repository
from bot.store.runs import SERVICE
from bot.store.watches import Watch
from bot.targets.binaries import can_build

log = logging.getLogger(__name__)

MAX_MISSED = 100  # nightlies made up in one run
PATIENCE_SECONDS = 30  # for one repository, before the next has its turn
FAILING = {"regression": True, "always_fails": True, "fixed": False, "not_reproduced": False}


def begin(context: GitHubContext, repository: Repository, number: int, recipe: Recipe) -> None:
    """Starts from the issue's last verdict, so that a fix which is out already gets reported."""
    task = _task(context, repository, recipe, None)
    approved = context.approved(repository, number)
    finding = context.runs.finding(approved.run.id) if approved and approved.recipe.script == recipe.script else None
    verdict = finding.verdict if finding and finding.done else None
    stop(context, repository, number)
    context.watches.put(
        Watch(
            key=_issue_key(repository, number),
            repository=repository,
            task=task,
            number=number,
            failing=FAILING.get(verdict.kind) if verdict else None,
            by_comparison=bool(finding and _by_comparison(finding)),
            cursor=_newest(task, finding) if finding and verdict else None,
        )
    )


def stop(context: GitHubContext, repository: Repository, number: int) -> bool:
    watch = context.watches.get(_issue_key(repository, number))
    if watch:
        _remove(context, watch)
    return bool(watch)


class Watcher:
    def __init__(self, context: GitHubContext, lookups: Lookups) -> None:
        self.context = context
        self.lookups = lookups
        self._looking: dict[str, threading.Thread] = {}

    def look_for_nightlies(self) -> None:
        """A repository whose index hangs is left to it, and passed over until it is done."""
        listed: dict[Listing, tuple[Build, ...]] = {}
        for repository in self.context.watches.repositories():
            if (earlier := self._looking.get(repository.name)) and earlier.is_alive():
                continue
            thread = threading.Thread(target=self._look, args=(repository, listed), daemon=True)
            self._looking[repository.name] = thread
            thread.start()
            thread.join(PATIENCE_SECONDS)

    def conclude_runs(self) -> None:
        for key in [watch.key for watch in self.context.watches.all() if watch.run_id]:
            with self.context.database.transaction():
                watch = self.context.watches.get(key)
                run = self.context.runs.get(watch.run_id) if watch and watch.run_id else None
                if watch and run and run.state != "open":
                    finding = self.context.runs.finding(run.id) if run.state == "done" else None
                    watch = self._conclude(watch, finding) if finding else watch
                    self.context.watches.put(watch.model_copy(update={"run_id": None}))

    def _look(self, repository: Repository, listed: dict[Listing, tuple[Build, ...]]) -> None:
        try:
            try:
                self._follow_settings(repository)
            except (BadInput, GitHubError) as error:
                log.warning("the suites of %s cannot be watched: %s", repository.name, error)
            for watch in self.context.watches.of(repository.name):
                listing = _listing(watch.task)
                if not listing.nightly_indexes:
                    self._run_on_main(watch)
                    continue
                if listing not in listed:
                    listed[listing] = self.lookups.catalog(listing).nightlies
                self._run_on_new(watch.key, [build for build in listed[listing] if build.wheels])
        except Exception:
            log.exception("the look for the nightlies of %s failed", repository.name)

    def _follow_settings(self, repository: Repository) -> None:
        context = self.context
        settings = context.settings(repository)
        # An installation's event gives little more than the repository's name.
        if (settings.watch or settings.accuracy) and not repository.clone_url:
            with context.client.repo(repository) as repo:
                repository = repository_of({"installation": {"id": repository.installation}}, repo.raw_data)
            context.watches.remember(repository)
        prefix = f"suite:{repository.name}:"
        tasks = {
            f"{prefix}{suite}:{name}": _task(context, repository, recipe, name)
            for suite in settings.watch
            for name, recipe in context.suite(repository, settings, suite).items()
        }
        for name, recipe in context.accuracy_suite(repository, settings).items():
            tasks[f"{prefix}:{name}"] = _task(context, repository, recipe, name)
        with context.database.transaction():
            for watch in context.watches.of(repository.name):
                if watch.key.startswith(prefix) and watch.key not in tasks:
                    _remove(context, watch)
            for key, task in tasks.items():
                known = context.watches.get(key) or Watch(key=key, repository=repository, task=task)
                context.watches.put(known.model_copy(update={"task": task}))

    def _run_on_new(self, key: str, nightlies: list[Build]) -> None:
        """The run and the note of it are stored together, so no restart loses or doubles a night."""
        if not nightlies:
            return
        newest = nightlies[-1]
        seen = f"{newest.label} {newest.wheels[0].file.sha256}"  # some projects overwrite one file name
        with self.context.database.transaction():
            watch = self.context.watches.get(key)
            if not watch or watch.run_id or watch.seen == seen:
                return
            since = version_of(watch.cursor or "")
            missed = [build.label for build in nightlies if since and (version_of(build.label) or since) > since]
            versions = tuple(dict.fromkeys(filter(None, [since and watch.cursor, *missed[-MAX_MISSED:], newest.label])))
            hints = watch.task.recipe.hints.model_copy(update={"version": None})
            recipe = watch.task.recipe.model_copy(update={"versions": versions, "hints": hints})
            self._start(watch, watch.task.model_copy(update={"recipe": recipe}), seen)

    def _run_on_main(self, watch: Watch) -> None:
        """From the last commit that gave evidence, so that a change is narrowed to its commit."""
        for old in filter(None, [watch.cursor, "HEAD"]):  # a release may have no tag
            ends = {"old": Revision(name=old), "new": Revision(name="HEAD")}
            lookup = Commits(repo=str(watch.task.recipe.repo), **ends, ends_only=True)
            history = self.lookups.answer(lookup, watch.repository.name)
            if isinstance(history, History) and history.commits:
                commits, seen = (history.commits[0].label, history.new), f"{history.new} {MAIN}"
                with self.context.database.transaction():
                    if (now := self.context.watches.get(watch.key)) and not now.run_id and now.seen != seen:
                        self._start(now, now.task.model_copy(update={"commits": commits}), seen)
                return
        log.warning("main of %s cannot be fetched", watch.repository.name)

    def _start(self, watch: Watch, task: Task, seen: str) -> None:
        task = accuracy_watch.excusing(task, watch).model_copy(update={"watching": True})
        run_id = self.context.runs.create(task, SERVICE, scope=watch.repository.name)
        self.context.watches.put(watch.model_copy(update={"run_id": run_id, "seen": seen}))

    def _conclude(self, watch: Watch, finding: Finding) -> Watch:
        if watch.task.recipe.models and not watch.number:
            return accuracy_watch.conclude(self.context, watch, finding)
        verdict = finding.verdict
        failing = FAILING.get(verdict.kind)
        if verdict.kind == "inconclusive":
            return watch.model_copy(update={"seen": None} if not verdict.newest else {})
        if verdict.newest == watch.cursor and not (watch.seen or "").startswith(f"{watch.cursor} "):
            return watch  # nothing new gave evidence
        # A metric that has stayed at its worse level reads as "no change", which is not a fix.
        compared = watch.by_comparison or verdict.oldest == watch.cursor != verdict.newest
        if failing is None or (verdict.kind == "not_reproduced" and compared):
            failing = watch.failing
        by_comparison = bool(failing) and (watch.by_comparison or _by_comparison(finding))
        watch_now = watch.model_copy(
            update={"failing": failing, "by_comparison": by_comparison, "cursor": verdict.newest}
        )
        if watch.failing is None or failing == watch.failing:
            return watch_now
        key = watch.post_key(finding.run_id)
        which = "nightly watch" if _listing(watch.task).nightly_indexes else "watch on main"
        said = f"The {which} saw this {'begin to fail' if failing else 'pass again'}."
        post = Post(key=key, repository=watch.repository, kind="comment", number=watch.number, message=said)
        if not watch.number and failing:
            post = post.model_copy(update={"kind": "issue", "title": f"{watch.task.name}: {title(finding)}"})
            watch_now = watch_now.model_copy(update={"issue_post": key})
        elif not watch.number:
            number = self.context.posts.published(watch.issue_post).remote_id if watch.issue_post else None
            post = post.model_copy(update={"number": number, "kind": "comment" if number else "silent"})
        self.context.posts.put(post)
        self.context.runs.attach(finding.run_id, key)
        return watch_now


def _newest(task: Task, finding: Finding) -> str | None:
    """The newest build that gave evidence, of the kind that the watch follows."""
    if finding.verdict.newest == MAIN and not _listing(task).nightly_indexes:
        return next((str(note.facts["commit"]) for note in finding.notes if note.code == "main_is"), None)
    tried = [row.build for row in finding.rows if row.outcome in ("pass", "fail") and version_of(row.build)]
    return finding.verdict.newest if version_of(finding.verdict.newest or "") else next(reversed(tried), None)


def _by_comparison(finding: Finding) -> bool:
    return any(boundary.kind == "worse" for boundary in finding.boundaries)


def _issue_key(repository: Repository, number: int) -> str:
    return f"issue:{repository.name}:{number}"


def _remove(context: GitHubContext, watch: Watch) -> None:
    context.watches.remove(watch.key)
    if watch.run_id:
        context.runs.close(watch.run_id, "cancelled")


def _task(context: GitHubContext, repository: Repository, recipe: Recipe, name: str | None) -> Task:
    task = context.task(repository, recipe.model_copy(update={"environments": {}}), name=name, auto_bisect=True)
    if not _listing(task).nightly_indexes and not can_build(task):
        raise BadInput(
            "There are no nightlies to watch, and main cannot be built. In `.github/repro.yml`, say where the "
            "nightlies are, or give a `build` line.",
            "nightly_index: https://host/nightly/simple",
        )
    return task


def _listing(task: Task) -> Listing:
    return listing_for(task.recipe, task.profile, task.default_index, ["cpu"], nightlies=True)
