"""Sets what a script ran against what commits changed."""

from bot.builds.commits.history import all_commits
from bot.builds.commits.patches import changes_that_ran
from bot.builds.commits.weights import Clues, weigh
from bot.builds.model import Changes, Weighed
from bot.model.lookups import ChangesThatRan, Suspects
from runners.cache.blobs import Blobs
from runners.contract import Coverage
from runners.fetch.git import Mirror

MAX_COMMITS = 20_000  # the search's memory grows with their square
MAX_CHANGED_LINES = 200


def answer(lookup: Suspects | ChangesThatRan, repository: Mirror, blobs: Blobs) -> Weighed | Changes:
    coverage = [Coverage.model_validate_json(blobs.get(blob) or '{"files": {}}') for blob in lookup.coverage]
    old, new = lookup.old, lookup.new
    repository.require(old)
    repository.require(new)
    if isinstance(lookup, ChangesThatRan):
        return Changes(lines=tuple(changes_that_ran(repository, old, new, coverage)[:MAX_CHANGED_LINES]))
    before, inside = all_commits(repository, old, new)
    if not inside or len(inside) > MAX_COMMITS:
        return Weighed()
    subjects = {commit.label: commit.subject or "" for commit in inside}
    weights = weigh(repository, old, new, subjects, Clues(coverage, lookup.frames, lookup.text))
    commits = (*before, *inside)
    return Weighed(commits=commits, weights=tuple(weights.get(each.label, 0) for each in commits), before=len(before))
