"""How likely each commit of a range is to be the culprit, before any is tried. None is ever ruled out."""

import keyword
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.builds.commits.patches import Ran, edits, files_changed, in_tree, ran_in
from runners.contract import Coverage
from runners.fetch.git import Mirror

# The share of belief that each kind of clue gets. One that points at no commit leaves its share to the others.
SHARES = {"lines": 0.70, "files": 0.12, "words": 0.10, "code": 0.06, "any": 0.02}
ON_TRACEBACK = 3  # times as suspect as another file that ran
PER_HINT = 10  # for a line: being on the traceback, a word of the report in its text, and one in its function or path
SHORTEST_LINE = 5
BESIDE_THE_CODE = re.compile(
    r"(^|/)(tests?|testing|docs?|examples?|benchmarks?|\.github)/|(^|/)test_[^/]*$|_test\.\w+$|\.(md|rst)$|^\.mailmap$"
)
WORD = re.compile(r"[A-Z]?[a-z]{2,}\d*|[A-Z]{2,}(?![a-z])")
COMMON = 0.1  # a word that this share of the commits has says nothing
IN_ANY_REPORT = {word.lower() for word in keyword.kwlist} | {"self", "assertion", "error"}
REFUSES_ARGUMENTS = re.compile(r"\b(\w+)\(\) (?:got|takes|missing) ")
DEFINITION = re.compile(r"\s*def (\w+)")

Line = tuple[str, bool, str]  # its file, whether it is added, and its text
Scores = Mapping[str, float]  # by commit


@dataclass(frozen=True)
class Clues:
    coverage: Sequence[Coverage]  # on the old end and on the new
    frames: Sequence[Sequence[str]]  # the file and function of each in the traceback
    text: str


def weigh(repository: Mirror, old: str, new: str, subjects: Mapping[str, str], clues: Clues) -> dict[str, float]:
    changed = files_changed(repository, ["log", f"{old}..{new}"])
    code = {commit: [file for file in files if not BESIDE_THE_CODE.search(file)] for commit, files in changed.items()}
    tracked = {file for files in changed.values() for file in files}
    ran = [ran_in(each, tracked) for each in clues.coverage]
    places = in_tree([file for file, _ in clues.frames], tracked)
    frames = {(places[file], function) for file, function in clues.frames if file in places}
    scores: dict[str, Scores] = {
        "lines": _by_lines(repository, old, new, _suspect_lines(repository, old, new, ran, frames, clues), changed),
        "files": _by_files(code, {file for side in ran for file in side}, {file for file, _ in frames}),
        "words": _by_words(
            {commit: [subjects[commit], *files] for commit, files in code.items() if files}, _words_in(clues.text)
        ),
        "code": {commit: 1 for commit, files in code.items() if files},
        "any": dict.fromkeys(subjects, 1),
    }
    weights: dict[str, float] = defaultdict(float)
    for clue, each in scores.items():
        total = sum(each.values())
        for commit, score in each.items() if total else ():
            weights[commit] += SHARES[clue] * score / total
    return weights


def _words_in(text: str) -> set[str]:
    """`BatchNorm2d`, `batch_norm` and `BatchNorm.cpp` share theirs."""
    return {word.lower() for word in WORD.findall(text)}


def _suspect_lines(
    repository: Mirror, old: str, new: str, ran: Sequence[Ran], frames: set[tuple[str, str]], clues: Clues
) -> dict[Line, int]:
    """How suspect each line is that differs between the ends, and ran there."""
    packages = " ".join({file.partition("/")[0] for side in clues.coverage for file in side.files})
    wanted = _words_in(clues.text) - _words_in(packages) - IN_ANY_REPORT
    refusing = set(REFUSES_ARGUMENTS.findall(clues.text))
    found: dict[Line, int] = {}
    for edit in edits(repository, ["diff", old, new], {file for side in ran for file in side}):
        defined = DEFINITION.match(edit.text) or DEFINITION.match(edit.heading)
        # A function that refuses its arguments raises the error, though it never runs and has no frame.
        refuser = defined[1] if defined and defined[1] in refusing else None
        function = ran[edit.added].get(edit.file, {}).get(edit.number) or refuser
        if function and len(text := _plain(edit.text)) >= SHORTEST_LINE:
            named = (bool(wanted & _words_in(each)) for each in (edit.text, f"{edit.file} {function}"))
            on_traceback = bool(refuser) or (edit.file, function) in frames
            found[edit.file, edit.added, text] = PER_HINT ** (on_traceback + sum(named))
    return found


def _by_lines(
    repository: Mirror, old: str, new: str, suspect: Mapping[Line, int], changed: Mapping[str, Sequence[str]]
) -> Scores:
    """Lines are traced to commits by their text."""
    counts: dict[str, Counter[Line]] = defaultdict(Counter)
    log = ["log", "--full-history", "--no-merges", "--format=%x00%H", f"{old}..{new}"]
    for edit in edits(repository, log, {file for file, _, _ in suspect}):
        counts[edit.commit][edit.file, edit.added, _plain(edit.text)] += 1
    scores: dict[str, float] = {}
    for commit, lines in counts.items():
        # A line that is removed and added again was only moved or laid out anew.
        heat = sum(suspect.get(line, 0) for line in lines if lines[line] > lines[line[0], not line[1], line[2]])
        scores[commit] = math.sqrt(heat) / math.sqrt(max(3, len(changed.get(commit, ()))))
    return scores


def _plain(text: str) -> str:
    return re.sub(r"""[\s'"]+""", "", text).rstrip(",")


def _by_files(code: Mapping[str, Sequence[str]], ran: set[str], on_traceback: set[str]) -> Scores:
    return {
        commit: sum(ON_TRACEBACK if file in on_traceback else file in ran for file in files) / len(files)
        for commit, files in code.items()
        if files
    }


def _by_words(texts: Mapping[str, Sequence[str]], wanted: set[str]) -> Scores:
    """A name from the script or its error, in a commit's subject or paths. The rarer it is, the more it says."""
    shared = {commit: _words_in(" ".join(each)) & wanted for commit, each in texts.items()}
    usage = Counter(word for words in shared.values() for word in words)
    worth = {word: max(0, math.log(COMMON * max(len(texts), 20) / count)) for word, count in usage.items()}
    return {
        commit: sum(worth[word] for word in words) ** 2 / math.sqrt(len(texts[commit]))
        for commit, words in shared.items()
    }
