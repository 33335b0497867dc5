"""Reads a report's claims: which values and errors it shows, and which of them it says should happen."""

import re
from collections.abc import Iterator, Sequence

from packaging.version import Version

from bot.reading import hints
from bot.reading.markdown import CODE_SPAN
from bot.reading.report import Passage
from bot.recipe.claims import Claims, Complaint, Error, Quote, Role

HEADING = re.compile(r"#{1,6} |\*\*[^*]{1,80}\*\*:?$|[A-Z][\w /]{1,40}:$")
EXPECTS = re.compile(r"\b(expect|desired|correct\b|proposed|solution)", re.I)
OBSERVES = re.compile(r"\b(actual|current|observed|what happen|error)", re.I)
BOTH = re.compile(r"\b(actual|observed|current)", re.I)
REMARK = re.compile(r"[ \t](?:#[ \t]|<-+|<=+ |←|// ).*")  # beside a line of pasted output
NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])|\b(?:True|False|None)\b")
GIVES = r"(?:give|get|return|print|show|output|yield|produce|raise|throw)"
CUE = re.compile(
    r"\b(?:(?P<back>(?:which|that|this|as) (?:is |was )?(?:what )?(?:I |we )?(?:would )?(?:expect\w*|correct|right))"
    r"|(?P<flip>instead of|rather than|and not|, not)"
    r"|(?P<actual>should(?: not|n't| never)|unexpected\w*|incorrect\w*|wrong\w*|but|however|whereas|instead|actual\w*"
    rf"|current\w*|now|got|gave|fails?|(?:I|we) (?:get|see)|{GIVES}s)"
    r"|(?P<expected>should|shall|must|ought|supposed|expect\w*|correct(?!ly)"
    r"|right (?:answer|result|value)|desired|used to|previously|want\w*"
    r"|(?:would|could|'d)(?: \w+)? (?:be|like|prefer|return|give|print|produce)|true (?:value|answer|result)))\b",
    re.I,
)
INTRODUCES = re.compile(rf"(?::|\b(?:be|is|like|as|this|to|result|expect\w*|correct|{GIVES}s?))\W*$", re.I)
SENTENCE_END = re.compile(r"(?<=[.?!;])(?<!e\.g\.)(?<!i\.e\.)\s+")
ERROR_NAME = re.compile(r"\b([A-Z]\w{0,60}(?:Error|Exception|Warning))\b(?:: ?([^\n]{1,300}))?")
NEGATION = re.compile(r"\b(no|not|without|never|nor)\b|n't", re.I)
FAILING = r"(?:rais|throw|error|exception|reject|refus|fail)"
# A few words, none of which turns the sentence round, or says that it is so already.
UNDENIED = r"(?: (?!no\b|not\b|without|still\b|continue\b|keep\b)\w+){0,4} "
COMPLAINTS: dict[Complaint, str] = {
    "should_raise": rf"\b(?:should|must|ought to|supposed to|expect\w*){UNDENIED}{FAILING}"
    r"|(?:does|did|do)(?: not|n't) (?:raise|throw)|DID NOT RAISE|should(?: not|n't) be (?:allowed|accepted)"
    rf"|(?:should|must|ought to){UNDENIED}(?:check|validat|complain)|(?:not|n't|never) (?:\w+ )?validat"
    r"|silently (?:ignor|accept|do(?:es)? nothing)",
    "warns": r"\bwarn",
    "should_warn": rf"\b(?:should|must|expect\w*){UNDENIED}\w*warn|does(?: not|n't) warn"
    r"|should(?:n't (?:there|it|this)| (?:there|it|this) not)(?: \w+){0,5} warn",
    "hangs": r"\bhang(?:s|ing|ed)?\b|never (?:returns|finishes|ends|terminates|completes)|infinite loop|endless|forever"
    r"|freezes|deadlock|(?:is|gets?) stuck|does(?: not|n't) (?:terminate|finish)",
    "slower": r"\bslow|%timeit|per loop|(?:performance|speed|perf) (?:regression|drop|degrad)"
    r"|(?:times|x) (?:longer|faster)|\b(?:takes?|took) (?:\w+ ){0,2}[\d.]+ ?(?:ms|s|sec\w*|min\w*)\b",
    "leaks": r"\bleak|\bOOM|memory (?:\w+ ){0,3}(?:grow|increas|climb|ris)|(?:more|much) memory|out of memory",
    "draws": r"!\[|<img|screenshot|\b(?:plot|figure|image|picture|draw|render|chart)",
    "wording": r"\b(?:message|wording)s? (?:\w+ ){0,3}(?:confus|mislead|unclear|wrong|improv|better|help)"
    r"|(?:confusing|misleading|unclear|cryptic|obscure|unhelpful|uninformative|better|clearer|informative)"
    r" (?:\w+ )?(?:error|message|exception|stack ?trace|traceback)",
    "reversed": r"\bpasses\W{1,3}(?:\w+ ){0,3}(?:should(?: not|n't)|show|demonstrat|confirm|prov)"
    r"|(?:assert\w*|script|test|check) (?:\w+ ){0,2}(?:should|ought to) fail|asserts? the (?:bug|wrong|current)"
    r"|(?:no longer|used to|(?:not|n't)) (?:\w+ )?(?:get|see|raise|throw)s?"
    r" (?:this|that|the following) (?:error|exception)",
    "caching": r"\b(?:compil\w+|inductor|graph|kernel|autograd|disk|stale|warm|cold|remote) cach"
    r"|\bcache (?:hit|miss|key|dir)|compil\w+ time|slow to compile|cold start",
    "flaky": r"\b(?:flaky|sometimes|intermittent|non-?deterministic|occasional|sporadic|randomly|hash ?seed)"
    r"|(?:run to run|between runs|some runs|of the time)\b",
    "fails": r"\b(?:crash|fail|error|exception|rais|throw|unsupported|broken|break|can(?:no|')t|unable)|Error\b",
    "strides": r"\b(?:stride|contiguous|layout|channels.last|memory.format)",
    "logs": r"\b(?:spam|nois[ey]|spurious|flood|clutter)",
    "grows": r"\bleak|\bgrow|keeps? (?:increas|climb|ris)",
    "display": r"\b(?:click\w*|mouse|drag\w*|hover\w*|interactive\w*|\w*(?:Qt\d?|Tk|GTK\d?|wx)Agg|macosx)\b",
}
VERSION = re.compile(r"(?:\b([A-Za-z][\w-]{0,30})[ `=<>:]{1,4})?(?<![\w.])v?(\d{1,4}(?:\.\d{1,3}){1,2})(?!\.?\d)")
BEFORE_A_VERSION = {"version", "versions", "release", "on", "with", "in", "to", "from", "until", "before", "under"}
SHARES_THE_BUG = re.compile(r"\b(also|too|still|since|both|neither|already|as well|present|tested|same (?!on))", re.I)
WORKED = re.compile(
    r"\b(works?|worked|working|fine|ok|okay|silent|ran|used to|previously|correct\w*|unaffected)\b", re.I
)
DURATION = re.compile(r"(?<![\w.])(\d{1,5}(?:\.\d{1,9})?) ?(s|secs?|seconds|min|minutes)\b")
MAX_QUOTES = 600
MAX_QUOTE_CHARS = 3000
MAX_PROSE_CHARS = 300


def read_claims(passages: Sequence[Passage], package_names: set[str], reported: str | None) -> Claims:
    reader = _Reader(package_names, reported).read(passages)
    if not reported and len(set(reader.mentioned)) > 1:  # the newest that it mentions is the reporter's
        reader = _Reader(package_names, max(reader.mentioned, key=Version)).read(passages)
    prose = "\n".join(passage.text for passage in passages if passage.kind != "output")
    found = [name for name, pattern in COMPLAINTS.items() if re.search(pattern, prose, re.I)]
    found += ["should_raise"] if any(each.role == "expected" and each.message for each in reader.errors) else []
    pasted = "\n".join(passage.text for passage in passages if passage.kind == "output")
    found += ["slower"] if "per loop" in pasted else []
    found += ["reversed"] if any(map(_asserts_the_wrong_value, reader.quotes)) else []
    found += ["notebook"] if re.search(r"IPython[/\\]|ipython-input|ipykernel", pasted) else []
    if re.search(r"segfault|segmentation fault|SIGSEGV", prose + pasted, re.I):
        reader.errors.append(Error(type="SIGSEGV"))
    return Claims(
        quotes=tuple(dict.fromkeys(reader.quotes))[:MAX_QUOTES],
        errors=tuple(dict.fromkeys(reader.errors))[:MAX_QUOTES],
        complaints=tuple(dict.fromkeys(found)),
        good_versions=tuple(dict.fromkeys(reader.good))[:MAX_QUOTES],
        seconds=max(_durations(prose + pasted), default=None) if "slower" in found else None,
        newest_version=reported or max(reader.mentioned, key=Version, default=None),
    )


class _Reader:
    """Goes through the passages in order. A heading, or the last words before a block, say what the block is."""

    def __init__(self, package_names: set[str], reported: str | None) -> None:
        self.package_names, self.reported = package_names, Version(reported) if reported else None
        self.section: Role = "unknown"
        self.of_good_version = False  # the last sentence to name a version named a good one
        self.next_value: Role = "unknown"
        self.next_error: Role = "actual"
        self.passage = Passage("", "prose")
        self.quotes: list[Quote] = []
        self.errors: list[Error] = []
        self.good: list[str] = []
        self.mentioned: list[str] = []

    def read(self, passages: Sequence[Passage]) -> "_Reader":
        for passage in passages:
            self._passage(passage)
        return self

    def _passage(self, passage: Passage) -> None:
        self.passage = passage
        if passage.kind == "output":
            self._output(passage)
        elif passage.kind == "comment":
            self._quote(passage.text, "unknown")
            for line in passage.text.split("\n"):
                self._sentence(line, "unknown")
        else:
            for line in filter(None, map(str.strip, passage.text.split("\n"))):
                self._line(line[:MAX_QUOTE_CHARS])

    def _output(self, passage: Passage) -> None:
        errors = list(hints.read_exceptions(passage.text))
        self.errors += [Error(type=name, message=message, role=self.next_error) for name, message in errors]
        warned = [found for found in ERROR_NAME.findall(passage.text) if found[0].endswith("Warning") and found[1]]
        self.errors += [Error(type=name, message=message, role=self.next_error) for name, message in warned]
        if "Traceback (most recent" not in passage.text:
            self._quote(passage.text, self.next_value)
            self._quote(REMARK.sub("", passage.text), self.next_value)

    def _line(self, line: str) -> None:
        if span := CODE_SPAN.fullmatch(line):  # alone on its line, it is a block of output
            self._output(Passage(span[2], "output"))
            return
        if HEADING.match(line):
            role = _role_of_heading(line)
            self.section = role if role != "unknown" or line.startswith(("#", "*")) else self.section
        for sentence in SENTENCE_END.split(line):
            self.next_value, self.next_error = self._sentence(sentence, self.section)
        if self.of_good_version and line.endswith((".", "!")) and not INTRODUCES.search(line[-60:]):
            self.of_good_version, self.next_error = False, "actual"  # "It ran on 1.0." introduces no block
        if HEADING.match(line) and self.section != "unknown":
            self.next_value = self.next_error = self.section
        elif not INTRODUCES.search(line[-60:]) and not self.of_good_version:
            self.next_value = self.section

    def _sentence(self, sentence: str, role: Role) -> tuple[Role, Role]:
        """The roles that a value and a traceback after it would have."""
        of_good_version = self._versions(sentence)
        demanded = re.search(COMPLAINTS["should_raise"], sentence, re.I)
        last_error: Role = "actual"
        for text, role in _segments(sentence, "expected" if of_good_version else role, of_good_version):  # noqa: B020
            spans = [found[2] for found in CODE_SPAN.finditer(text)]
            for span in spans:
                self._quote(span, role)
            self._quote(CODE_SPAN.sub(" · ", text).rstrip(". "), role, exact=False)
            wanted = role == "expected" and (demanded or self.section == "expected") and not NEGATION.search(text)
            wanted = wanted or (role == "expected" and of_good_version)
            last_error = "expected" if wanted else "actual"
            for name, message in ERROR_NAME.findall(text):
                self.errors.append(Error(type=name, message=message.partition("`")[0].strip('"'), role=last_error))
        return role, last_error

    def _versions(self, sentence: str) -> bool:
        """Notes the package's versions that it mentions. Whether it speaks of good ones alone."""
        versions = [
            version
            for word, version in VERSION.findall(sentence)
            if word.lower() in self.package_names | BEFORE_A_VERSION
            or (version.count(".") > 1 and not hints.is_package(word))
        ]
        self.mentioned += versions
        if not versions:
            # "On 1.0:", a block, and then "returns 3" are one sentence.
            self.of_good_version &= bool(re.match(rf"{GIVES}s\b", sentence))
            return self.of_good_version
        self.of_good_version = False
        if SHARES_THE_BUG.search(sentence):
            return False
        if self.reported:
            good = [each for each in versions if Version(each).release < self.reported.release[: each.count(".") + 1]]
        else:
            good = versions[:1] if WORKED.search(sentence) and not NEGATION.search(sentence) else []
        self.good += good
        self.of_good_version = good == versions
        return self.of_good_version

    def _quote(self, text: str, role: Role, *, exact: bool = True) -> None:
        if text.strip(" ·.,:#*"):
            self.quotes.append(
                Quote(
                    text=text.strip()[: MAX_QUOTE_CHARS if exact else MAX_PROSE_CHARS],
                    role=role,
                    exact=exact,
                    statement=self.passage.statement,
                    occurrence=self.passage.occurrence,
                    in_comment=self.passage.kind == "comment",
                )
            )


def _durations(text: str) -> list[float]:
    return [float(number) * (60 if unit.startswith("m") else 1) for number, unit in DURATION.findall(text)]


def _role_of_heading(line: str) -> Role:
    if EXPECTS.search(line):
        return "unknown" if BOTH.search(line) else "expected"
    return "actual" if OBSERVES.search(line) else "unknown"


def _asserts_the_wrong_value(quote: Quote) -> bool:
    """As in `assert f() == 6  # should be 4`."""
    if not (quote.in_comment and quote.role == "expected" and str(quote.statement).startswith("assert ")):
        return False
    return bool(set(NUMBER.findall(quote.text)) - set(NUMBER.findall(str(quote.statement))))


def _segments(sentence: str, role: Role, of_good_version: bool) -> Iterator[tuple[str, Role]]:
    """Cuts a sentence at the words that turn it from what happens to what should, or back."""
    masked = CODE_SPAN.sub(lambda found: "`" * len(found[0]), sentence)
    start = 0
    for cue in CUE.finditer(masked):
        gives = re.fullmatch(rf"{GIVES}s|gave|got", cue[0], re.I)
        if gives and role == "expected" and (of_good_version or cue.start() - start < len("expected that it")):
            continue
        yield sentence[start : cue.start()], "expected" if cue["back"] else role
        flipped: Role = "actual" if role == "expected" else "expected"
        role = flipped if cue["flip"] else "actual" if cue["actual"] else "expected" if cue["expected"] else "unknown"
        start = cue.start()
    yield sentence[start:], role
