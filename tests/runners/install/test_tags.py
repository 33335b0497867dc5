import pytest

from runners.activity import Activity
from runners.fetch.git import Mirror
from runners.install.source.tags import version_from_tags


@pytest.mark.parametrize(
    ("tag", "tagged", "next_one"),
    [
        ("v1.9", "1.9", "1.10.dev1"),
        ("lib-2.0rc1", "2.0rc1", "2.0rc2.dev1"),
        ("3.0.dev0", "3.0.dev0", "3.0.dev1"),
        ("before-the-2nd-rewrite", "9999.0.dev0", "9999.0.dev0"),
    ],
)
def test_a_commit_gets_the_version_that_its_tags_give_it(repository, tag, tagged, next_one):
    commits = repository.commits("..")
    repository.git("tag", tag, commits[0])
    mirror = Mirror("", repository.path / ".git", None, Activity(), {})
    assert [version_from_tags(mirror, commit).partition("+")[0] for commit in commits] == [tagged, next_one]
