"""Lists the commits between two builds, from a mirror."""

import re
from collections import Counter
from datetime import UTC, datetime

from bot.builds.model import MAIN, Build, History, Revision, pull_request_of
from bot.builds.releases.selection import version_of
from runners.fetch.git import Mirror

FIELDS = "%H%x00%P%x00%ct%x00%s"
FORMAT = f"--format={FIELDS}"
# Where projects write their own version down.
VERSION_FILES = (
    *(f":(glob,icase){name}" for name in ("pyproject.toml", "setup.*", "meson.build", "CMakeLists.txt", "version*")),
    *(f":(glob){folder}/{name}.py" for folder in ("*", "*/*") for name in ("*version*", "release", "__about__")),
    *(f":(glob){folder}/__init__.py" for folder in ("*", "src/*")),
)


def list_commits(
    repository: Mirror, old: Revision, new: Revision, *, ends_only: bool = False, nightly_subject: str | None = None
) -> History:
    ends, tags = [], {}
    for revision in (old, new):
        named = bool(revision.commit and repository.resolve(revision.commit))
        if not named and revision.name:
            repository.obtain(revision.name)
        if not named and revision.name and (tag := release_tag(repository, revision.name)):
            tags[revision.name] = tag
        commit = _resolve(repository, revision, tags.get(revision.name or ""))
        if not commit:
            return History(
                problem=f"the repository has no commit, branch or tag for {revision.name or revision.commit}"
            )
        on_main = re.search(nightly_subject, _describe(repository, commit).subject or "") if nightly_subject else None
        if on_main:
            repository.obtain(on_main[1])
        ends.append((on_main and repository.resolve(on_main[1])) or commit)
    repository.connect(*ends)
    base = (repository.git("merge-base", *ends) or "").strip()
    if not base:
        return History(problem="the two commits share no history")
    if ends_only:
        line = [_describe(repository, commit) for commit in dict.fromkeys([base, ends[1]])]
    else:
        line = [_describe(repository, base), *descent(repository, base, ends[1])]
    line[-1] = line[-1].model_copy(update={"oldest_python": _oldest_python(repository, ends[1])})
    newest, released = _highest_tag(repository), _highest_tag(repository, "--points-at", ends[1])
    return History(commits=tuple(line), old=ends[0], new=ends[1], tags=tags, newest_tag=newest, released=released)


def all_commits(repository: Mirror, old: str, new: str) -> tuple[list[Build], list[Build]]:
    """`old` with those of its ancestors that branches start from; and the range, each commit after its parents."""
    listing = repository.git("log", "--topo-order", "--reverse", "--boundary", f"--format=%m{FIELDS}", f"{old}..{new}")
    lines = list(filter(None, (listing or "").split("\n")))
    before, inside = ([_parse(line[1:]) for line in lines if (line[0] == "-") == edge] for edge in (True, False))
    return sorted(before, key=lambda commit: commit.label != old), _with_pull_requests(inside)


def _with_pull_requests(commits: list[Build]) -> list[Build]:
    by_label = {commit.label: commit for commit in commits}
    merges, at = [], commits[-1].label if commits else ""
    while at in by_label:
        merges.append(by_label[at])
        at = by_label[at].parents[0]
    numbers: dict[str, int | None] = dict.fromkeys(merge.label for merge in merges)
    for merge in reversed(merges):
        brought = list(merge.parents[1:])
        while brought:
            if (label := brought.pop()) in by_label and label not in numbers:
                numbers[label] = pull_request_of(merge)
                brought += by_label[label].parents
    return [
        each.model_copy(update={"pull_request": numbers[each.label]}) if numbers[each.label] else each
        for each in commits
    ]


def _highest_tag(repository: Mirror, *which: str) -> str | None:
    spelled = (version_of(re.sub(r"^\D*", "", tag)) for tag in (repository.git("tag", "--list", *which) or "").split())
    return str(max(filter(None, spelled), default="")) or None


def release_tag(repository: Mirror, name: str) -> str | None:
    """The tag that a version was released from. Several may spell it: stray ones, and those of sister packages."""
    if not (wanted := version_of(name)):
        return None
    prefixes = {tag: re.split(r"\d", tag)[0] for tag in (repository.git("tag", "--list") or "").split()}
    matching = [tag for tag, prefix in prefixes.items() if version_of(tag.removeprefix(prefix)) == wanted]
    if not any(tag.removeprefix(prefixes[tag]) == name for tag in matching) and repository.resolve(name):
        return None  # a branch, a hash, or a tag by its whole name
    own = ("", "v", repository.url.rstrip("/").removesuffix(".git").rpartition("/")[2].lower())
    usage = Counter(prefixes.values())

    def rank(tag: str) -> tuple[bool, bool, int, int]:
        prefix = prefixes[tag]
        is_ours = re.sub(r"[-_/@]v?$", "", prefix.lower()) in own
        return _declares(repository, tag, tag.removeprefix(prefix)), is_ours, usage[prefix], -len(tag)

    return max(matching, key=rank, default=None)


def _declares(repository: Mirror, tag: str, version: str) -> bool:
    """Whether the tagged source calls itself this version."""
    line = rf"""(^|version[_a-z]*["']?[ :=(]+)["']?{version.replace(".", "[.]")}(["' )]|$)"""
    return repository.git("grep", "-qiE", line, f"refs/tags/{tag}", "--", *VERSION_FILES) is not None


def _oldest_python(repository: Mirror, commit: str) -> int:
    files = ("pyproject.toml", "setup.cfg", "setup.py")
    lines = repository.git("grep", "-hE", "requires-python|python_requires", commit, "--", *files) or ""
    return max(map(int, re.findall(r">= ?3\.(\d\d?)", lines)), default=0)


def descent(repository: Mirror, base: str, tip: str) -> list[Build]:
    """First parents where they lead back to the base, so that a merge counts as one commit."""
    listing = repository.git("log", "--ancestry-path", FORMAT, f"{base}..{tip}") or ""
    commits = {commit.label: commit for commit in map(_parse, filter(None, listing.split("\n")))}
    line = []
    commit = commits.get(tip)
    while commit:
        line.append(commit)
        parent = next(parent for parent in commit.parents if parent == base or parent in commits)
        commit = commits.get(parent)
    return line[::-1]


def _describe(repository: Mirror, commit: str) -> Build:
    return _parse((repository.git("log", "-1", FORMAT, commit) or "").rstrip("\n"))


def _parse(line: str) -> Build:
    commit, parents, time, subject = line.split("\0", 3)
    # The end of its day, so that a day's commits share one resolution.
    date = datetime.fromtimestamp(int(time), UTC).strftime("%Y-%m-%dT23:59:59Z")
    return Build(label=commit, kind="commit", date=date, subject=subject[:200], parents=tuple(parents.split()))


def _resolve(repository: Mirror, revision: Revision, tag: str | None) -> str | None:
    name = revision.name or ""
    described = re.search(r"\+(?:.*\.)?g(?:it)?\.?([0-9a-f]{7,40})\b", name)  # 1.2.dev3+g1a2b3c4
    default = "HEAD" if name == MAIN else None
    for candidate in (revision.commit, tag and f"refs/tags/{tag}", name, described and described[1], default):
        if candidate and (commit := repository.resolve(candidate)):
            return commit
    if revision.date:  # only a guess, but both ends are built and tested before anything rests on it
        found = repository.git("rev-list", "-1", "--first-parent", f"--before={revision.date}", "refs/remote-head")
        return (found or "").strip() or None
    return None
