"""Reads the history around a change, for commits that may have undone it and for an earlier landing of it."""

import itertools
import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from bot.builds.commits.history import descent
from bot.builds.commits.patches import Edit, edits, files_changed, in_tree
from bot.builds.commits.weights import BESIDE_THE_CODE, Line
from bot.builds.model import Aftermath
from runners.contract import Coverage
from runners.fetch.git import Mirror

SHARE_TAKEN_BACK = 0.5  # of a change's lines: a commit that rewrites each one that it added comes to this
MOST_LIKELY = 16  # commits that are run for that reason, or since they revert something or are reverted
FEW = 4  # other commits that the script could feel are run only if they are this few
MOST_READ_WHOLE = 200  # of more commits, only the files that the change touches or the script runs are read
# Git's own heading for a hunk is the class, never the method.
HEADINGS = ("-c", r"diff.default.xfuncname=^( *(async )?(def|class) .*|[A-Za-z_].*)$")
STEPS = ("diff-tree", "-r", "--stdin")
BY_COMMIT = "--format=%x00%H"
DEFINITION = re.compile(r"( *)(?:async )?def (\w+)")
TOOLING = re.compile(r"^(\.|ci/|tox\.ini$)|\.lock$")

Lines = frozenset[Line]


def aftermath_of(
    repository: Mirror, old: str, new: str, start: str, ends: Sequence[str], coverage: Sequence[Coverage]
) -> Aftermath:
    path = next(filter(None, (descent(repository, new, end) for end in ends)), [])
    later = [commit.label for commit in path]
    steps = _Steps(repository, [old, new, *later], coverage)
    change = steps.lines[new]
    in_range = set(_changes(repository, start, [new, *later][-1], steps.read).values())
    reverted = [each for each in in_range if _undone(each) in in_range]

    # From the last one that the script can feel, all is as at the end.
    could = [commit for commit in later if steps.felt[commit]][:-1]
    to_run = _worth_running(steps, later, could, steps.lines_felt(new) or change, reverted)
    reverts = [commit for commit in later if _undone(change) in in_range and _undone(change) <= steps.lines[commit]]
    return Aftermath(
        commits=tuple(path),
        to_run=tuple(commit for commit in later if commit in to_run),
        not_run=len(set(could) - to_run),
        revert=next(iter(reverts), None),
        first_landing=_first_landing(_changes(repository, start, old, steps.code[new]), change),
    )


class _Steps:
    """What each commit of a line does to the one before it. For a merge, that is all that it brings in."""

    def __init__(self, repository: Mirror, line: Sequence[str], coverage: Sequence[Coverage]) -> None:
        pairs = "".join(f"{commit} {before}\n" for before, commit in itertools.pairwise(line))
        listed = files_changed(repository, STEPS, pairs)
        tracked = {file for files in listed.values() for file in files}
        ran = in_tree((file for each in coverage for file in each.files), tracked)
        own = listed.get(line[1], ())
        # What looks like a test or a document may be code after all, as in `numpy/testing`.
        self.near = {*ran.values(), *(list(filter(_is_code, own)) or own)}
        changed = self.near | set(filter(_is_code, tracked))
        self.code = {commit: changed.intersection(listed.get(commit, ())) for commit in line[1:]}
        self.read = changed if len(line) <= MOST_READ_WHOLE else self.near
        self.called = {name for each in coverage for functions in each.files.values() for name in functions}
        self.made = _by_commit(edits(repository, [*HEADINGS, *STEPS, BY_COMMIT], self.read, pairs))
        self.lines = {commit: _lines(self.made[commit]) for commit in self.code}
        self.felt = {commit: self._files_felt(commit) for commit in self.code}

    def lines_felt(self, commit: str) -> Lines:
        return _lines(_felt(self.made[commit], self.called))

    def _files_felt(self, commit: str) -> set[str]:
        """One whose lines were not read, such as a binary file, counts."""
        unread = self.code[commit] - {edit.file for edit in self.made[commit]}
        return unread | {edit.file for edit in _felt(self.made[commit], self.called)}


def _worth_running(
    steps: _Steps, later: Sequence[str], could: Sequence[str], change: Lines, reverted: Sequence[Lines]
) -> set[str]:
    """The likely ones, and the widest circle of the others that is small enough."""
    shares = {commit: len(_undone(change) & steps.lines[commit]) / max(1, len(change)) for commit in later}
    taking_back = [commit for commit in later if shares[commit] >= SHARE_TAKEN_BACK]
    reverting = [commit for commit in could if any(each <= steps.lines[commit] for each in reverted)]
    likely = list(dict.fromkeys([*taking_back, *reverting]))[:MOST_LIKELY]
    others = [commit for commit in could if commit not in likely]
    in_same_files = [commit for commit in others if steps.felt[commit] & steps.near]
    in_same_lines = [commit for commit in others if shares[commit]]
    circle = next((each for each in (others, in_same_files, in_same_lines) if len(each) <= FEW), [])
    return {*likely, *circle}


def _changes(repository: Mirror, start: str, end: str, files: Iterable[str]) -> dict[str, Lines]:
    """What each commit on any branch does to these files, oldest first."""
    log = ["log", "--full-history", "--no-merges", "--topo-order", "--reverse", BY_COMMIT, f"{start}..{end}"]
    made = _by_commit(edits(repository, log, files))
    return {commit: lines for commit, each in made.items() if (lines := _lines(each))}


def _first_landing(earlier: Mapping[str, Lines], change: Lines) -> tuple[str, str] | None:
    """A second landing often mends a line or adds a few, so it need not be the very same."""
    commits = list(earlier)
    for at, (commit, lines) in enumerate(earlier.items()):
        if len(lines & change) > max(len(lines) / 2, len(change) / 4):
            for revert in commits[at + 1 :]:
                if len(_undone(lines) & earlier[revert]) > len(lines) / 2:
                    return commit, revert
    return None


def _is_code(file: str) -> bool:
    return not BESIDE_THE_CODE.search(file) and not TOOLING.search(file)


def _by_commit(found: Iterable[Edit]) -> Mapping[str, list[Edit]]:
    made = defaultdict(list)
    for edit in found:
        made[edit.commit].append(edit)
    return made


def _lines(made: Iterable[Edit]) -> Lines:
    """Without those, such as `else:`, that any commit may have."""
    telling = (edit for edit in made if not all(map(keyword.iskeyword, re.findall(r"\w+", edit.text))))
    return frozenset((edit.file, edit.added, edit.text.rstrip()) for edit in telling)


def _undone(lines: Lines) -> Lines:
    return frozenset((file, not added, text) for file, added, text in lines)


def _felt(made: Iterable[Edit], functions: Set[str]) -> Iterator[Edit]:
    """All but comments, and lines of functions that the script is known not to call."""
    around, following = "", None
    for edit in made:
        if following != (edit.file, edit.added, edit.number):
            around = edit.heading
        following = edit.file, edit.added, edit.number + 1
        text = edit.text.strip()
        if not edit.file.endswith(".py"):
            yield edit
        elif text and not text.startswith("#"):
            around = edit.text if DEFINITION.match(edit.text) else around
            if not (functions and _is_in_idle_function(edit.text, around, functions)):
                yield edit


def _is_in_idle_function(line: str, around: str, functions: Set[str]) -> bool:
    """A new `__eq__` changes what happens, though none ran before."""
    if not (definition := DEFINITION.match(around)):
        return False
    indent, name = definition.groups()
    inside = line == around or line.startswith(f"{indent} ")
    return inside and name not in functions and not (line == around and name.startswith("__"))
