"""A simulated history with a merge in it."""

from tests.support.simulation import Repository, sha, simulate

BISECT = {"mode": "bisect"}


def merged(culprit, **options):
    """Commits 1 to 29 are on main and 30 to 49 on a branch from 5. 50 merges it, and 60 is the end."""
    bad = {culprit, *range(50, 61), *range(culprit, 30 if culprit < 30 else 50), *range(30, 50 * (culprit <= 5))}
    marks = "".join("x" if at in bad and at >= culprit else "." for at in range(61))
    return Repository(marks, parents={30: [5], 50: [29, 49]}, tags={"1.0": 0, "1.1": 60}, **options)


def between_commits(repository, guided=True, **options):
    task = BISECT | {"guided": guided}
    return simulate(".", repository=repository, good=sha(0), bad=sha(60), task=task, **options)
