"""Sets what a script ran against what commits changed."""

from bot.builds.commits.aftermath import aftermath_of
from bot.builds.commits.history import all_commits
from bot.builds.commits.patches import changes_that_ran
from bot.builds.commits.weights import Clues, weigh
from bot.builds.model import Aftermath, Changes, Weighed
from bot.model.lookups import Afterwards, ChangesThatRan, Suspects
from runners.cache.blobs import Blobs
from runners.contract import Coverage
from runners.fetch.git import Mirror

MAX_COMMITS = 20_000  # the search's memory grows with their square
MAX_CHANGED_LINES = 200


def answer(
    lookup: Suspects | ChangesThatRan | Afterwards, repository: Mirror, blobs: Blobs
) -> Weighed | Changes | Aftermath:
    coverage = [Coverage.model_validate_json(blobs.get(blob) or '{"files": {}}') for blob in lookup.coverage]
    old, new = lookup.old, lookup.new
    repository.connect(old, new)
    if isinstance(lookup, ChangesThatRan):
        return Changes(lines=tuple(changes_that_ran(repository, old, new, coverage)[:MAX_CHANGED_LINES]))
    if isinstance(lookup, Afterwards):
        repository.connect(lookup.start, *lookup.ends)
        return aftermath_of(repository, old, new, lookup.start, lookup.ends, coverage)
    before, inside = all_commits(repository, old, new)
    if not inside or len(inside) > MAX_COMMITS:
        return Weighed()
    subjects = {commit.label: commit.subject or "" for commit in inside}
    weights = weigh(repository, old, new, subjects, Clues(coverage, lookup.frames, lookup.text))
    commits = (*before, *inside)
    return Weighed(commits=commits, weights=tuple(weights.get(each.label, 0) for each in commits), before=len(before))
