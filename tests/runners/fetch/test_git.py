import subprocess

import pytest

from bot.engine.lookups.answers import Lookups
from bot.model.lookups import Commits, Revision
from runners.settings import RunnerSettings

COMMITS = 600


@pytest.fixture
def large(repository, monkeypatch):
    """A long main, with a release branch at 400 and at 500, and many other branches."""
    monkeypatch.setattr("runners.fetch.git.MANY_REFS", 10)

    def commit(ref, mark, parent):
        start = f"from :{parent}\n" if parent else ""
        return f"commit {ref}\nmark :{mark}\ncommitter t <t@example.org> {10**9 + mark} +0000\ndata <<END\nChange {mark}\nEND\n{start}"

    stream = [commit("refs/heads/main", mark, mark - 1) for mark in range(1, COMMITS + 1)]
    stream += [commit("refs/tags/v1.0", 1400, 400), commit("refs/tags/v1.1", 1500, 500)]
    stream += [commit(f"refs/heads/topic-{mark}", 2000 + mark, mark) for mark in range(1, 20)]
    subprocess.run(
        ["git", "-C", repository.path, "fast-import", "--quiet"], input="".join(stream), text=True, check=True
    )
    return repository


def subjects(repository, old, new):
    asked = Commits(repo=repository.path.as_uri(), old=Revision(name=old), new=Revision(name=new))
    history = Lookups(RunnerSettings.from_environment()).answer(asked, "")
    return [int(each.subject.split()[1]) for each in history.commits]


def fetched(home):
    (mirror,) = home.glob("cache/entries/mirror-*")
    listing = subprocess.check_output(
        ["git", "--git-dir", mirror, "cat-file", "--batch-all-objects", "--batch-check"], text=True
    )
    return listing.count(" commit ")


def test_a_large_repository_is_fetched_only_as_far_as_each_range_needs(large, home):
    assert subjects(large, "1.0", "1.1") == [*range(400, 501), 1500]
    assert 100 < fetched(home) < 400  # the range, and what the last deepening overshot
    assert subjects(large, "1.1", "main") == [*range(500, COMMITS + 1)]
    assert subjects(large, "1.0", "1.1") == [*range(400, 501), 1500]


@pytest.mark.parametrize("name", ["main~70", "short", "whole"])
def test_a_commit_of_it_may_be_named_in_any_way(large, name):
    whole = large.git("rev-parse", "main~70")
    assert subjects(large, {"short": whole[:9], "whole": whole}.get(name, name), "HEAD") == [*range(530, COMMITS + 1)]
