"""Separates code from output in a block as people paste it: prompts, magics, tracebacks and all."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.recipe import code

PROMPT = re.compile(r"[ \t]{0,40}(?:>>>(?: |$|(?=\w))|In ?\[[\d ]{0,9}\]: ?)")
CONTINUATION = re.compile(r"[ \t]{0,40}\.\.\.+(?:: ?| |$)")
OUT = re.compile(r"[ \t]{0,40}(?:Out ?\[\d{0,9}\]|Output): ?")
IMPORT = re.compile(r"import [\w.]+(?: as \w+)?\s*(?:[,;#]|$)|from [\w.]+ import ")
TRACEBACK = re.compile(r"Traceback \(most recent|-{20,}$|[\w.]{0,200}(?:Error|Exception|Warning): ")
TIMEIT = re.compile(r"^( {0,40})%%?time(it)?(?: +-\w+ *\d*)*(?: +|$)")
MAGIC = re.compile(r"^( {0,40})(?:%%?[a-z]|![a-z./]|pip3? install ).*")
OLD_PRINT = re.compile(r"^( {0,40})print +([^(=\s#][^#]*)")
ARROW = re.compile(r" (?:<-{2,}|<={2,}|←|-{1,2}>(?!.{0,80}:$)) ?")  # points at a line, or at its value
TOKENS = re.compile(r"""'''|\"\"\"|\\.|["'#()\[\]{}]""")
BREAKS_OFF = re.compile(r"(?:[,=+*/%@&|<>.-]|\b(?:and|or|not|in|is|if|else))\s*$")
GOES_ON = re.compile(r"\s*(?:\.[A-Za-z_]|(?:[=!<>]=|[*/%@&|+]|and|or) )")
CLAUSE = re.compile(r"[ \t#)\]}]|$|(?:else|elif|except|finally)\b")
TIMED = "  # %timeit"  # the harness times a statement that ends so
MAX_CHUNKS = 400  # in one block; the rest is taken whole
MAX_WRAPS = 3  # of one line
MAX_RETRIES = 5  # in one block, of cutting a line off what does not parse


@dataclass
class Entry:
    """Code, and what the block shows after it."""

    source: str
    at_prompt: bool = False
    output: list[str] = field(default_factory=list)
    rejoined: bool = False  # from a line that had been wrapped


def entries(text: str, *, prose: bool = False) -> list[Entry]:
    """Output that follows no code is in an entry with no source. In prose, code starts at an import."""
    lines = textwrap.dedent(text).split("\n")
    if prose:
        start = next((number for number, line in enumerate(lines) if IMPORT.match(line)), len(lines))
        return [Entry("", output=lines[:start]), *_from_script(lines[start:])]
    if not code.parse("\n".join(lines)) or re.search(r"^In ?\[", text, re.MULTILINE):  # `In [1]: x` is Python too
        first = next((number for number, line in enumerate(lines) if PROMPT.match(line)), None)
        if first is not None:
            return [*_from_script(lines[:first]), *_from_transcript(lines[first:])]
        lines = _from_shell(lines)
    return _from_script(lines)


def _repaired(source: str) -> str | None:
    """As it stands if it parses, else without magics, arrows, typographic quotes and Python 2's `print`."""
    if code.parse(source):
        return source
    lines = []
    for line in source.translate(code.TYPOGRAPHY).split("\n"):
        if timed := TIMEIT.match(line):
            line = f"{timed[1]}{line[timed.end() :]}{TIMED if timed[2] and line[timed.end() :] else ''}"
        line = MAGIC.sub(lambda found: f"{found[1]}pass" if found[1] else "", line)
        lines.append(OLD_PRINT.sub(r"\1print(\2)", ARROW.sub(" # ", line, count=1)))
    mended = "\n".join(lines)
    return mended if code.parse(mended) else None


def _from_script(lines: Sequence[str]) -> list[Entry]:
    found = [Entry("")]
    defined: set[str] = set()
    in_output = False
    lines, rejoined = _unwrapped(lines)
    for chunk, source in _chunks(lines):
        body = code.statements(source or "")
        marked = OUT.match(chunk[0]) or TRACEBACK.match(chunk[0])
        own, used = code.names(source or "")
        sets_up = any(not isinstance(node, ast.Expr) and code.acts(node) for node in body)
        # A name such as `nan` is output, unless the block has defined it or opens with it.
        shows = any(map(code.acts, body)) or used & defined or (used and len(found) == 1 and not found[0].output)
        if source is not None and not marked and (sets_up or (not in_output and (shows or not body))):
            found.append(Entry(source, rejoined=not rejoined.isdisjoint(chunk)))
            defined |= own
            in_output = False
        else:
            found[-1].output += [OUT.sub("", chunk[0], count=1), *chunk[1:]]
            in_output |= bool(marked)
    return found


def _unwrapped(lines: Sequence[str]) -> tuple[list[str], set[str]]:
    """With each statement that a mail program or an editor has wrapped on one line again; and those lines."""
    if code.parse("\n".join(lines)):
        return list(lines), set()
    whole: list[str] = []
    rejoined: set[str] = set()
    start = 0
    while start < len(lines):
        count = _wrapped_over(lines[start : start + MAX_WRAPS + 1]) if start < MAX_CHUNKS else 1
        whole.append(" ".join([lines[start], *map(str.strip, lines[start + 1 : start + count])]))
        rejoined.update(whole[-1:] if count > 1 else ())
        start += count
    return whole, rejoined


def _wrapped_over(lines: Sequence[str]) -> int:
    """How many of these lines are one statement, which parses only when they are joined."""
    count = 1
    while count < len(lines) and (BREAKS_OFF.search(lines[count - 1]) or GOES_ON.match(lines[count])):
        count += 1
    parts = [line.strip() for line in lines[:count]]
    if count == 1 or "#" in "".join(parts[:-1]) or not all(parts) or all(map(code.parse, parts)):
        return 1
    return count if not code.parse("\n".join(parts)) and any(map(code.acts, code.statements(" ".join(parts)))) else 1


def _chunks(lines: Sequence[str]) -> Iterator[tuple[Sequence[str], str | None]]:
    """Each top-level statement with the comments after it, and its source. What does not parse has no source."""
    start, retries, count = 0, MAX_RETRIES, 0
    while start < len(lines):
        count += 1
        end = _statement_end(lines, start) if count < MAX_CHUNKS else len(lines)
        source = _repaired("\n".join(lines[start:end]))
        if source is None and end > start + 1 and retries and count < MAX_CHUNKS:
            retries -= 1
            end = start + 1
            source = _repaired(lines[start])
        yield lines[start:end], source
        start = end


def _statement_end(lines: Sequence[str], start: int) -> int:
    depth, quote, goes_on = 0, "", False
    for number in range(start, len(lines)):
        line = lines[number]
        if number > start and not (depth > 0 or quote or goes_on or CLAUSE.match(line)):
            return number
        for token in TOKENS.findall(line):
            if quote:
                quote = "" if token.startswith(quote) else quote
            elif token == "#":
                break
            elif token[0] in "\"'":
                quote = token
            else:
                depth += (token in "([{") - (token in ")]}")
        quote = quote if len(quote) == 3 else ""
        goes_on = line.endswith("\\") or line.startswith("@")
    return len(lines)


def _from_transcript(lines: Sequence[str]) -> list[Entry]:
    typed: list[tuple[list[str], list[str], int]] = []
    for line in lines:
        if prompt := PROMPT.match(line):
            typed.append(([line[prompt.end() :]], [], prompt.end()))
        elif not typed[-1][1] and (prompt := CONTINUATION.match(line)):
            typed[-1][0].append(line[prompt.end() :])
        else:
            typed[-1][1].append(line)
    found: list[Entry] = []
    unfinished: list[str] = []
    for given, output, width in typed[:MAX_CHUNKS]:
        if not given[0].startswith((" ", "\t")) or len(unfinished) > MAX_RETRIES:
            unfinished = []
        given = [*unfinished, *given]  # some put `>>>` before every line of a loop
        more = _unprompted(given, output, width)
        source = _repaired(textwrap.dedent("\n".join([*given, *more])).rstrip())
        unfinished = [] if source is not None else given
        output = [OUT.sub("", line, count=1) for line in output[len(more) :]]
        # An entry that does not parse was a typo, and the reporter typed it again.
        kept = source if source not in (None, "exit()", "quit()", "exit", "quit") else ""
        found.append(Entry(kept or "", True, output))
    return found


def _unprompted(given: list[str], output: list[str], width: int) -> list[str]:
    """The lines after a prompt that are still input: a notebook's cell, or a statement that is not yet closed."""
    if code.parse("\n".join(given)):
        end = next((number for number, line in enumerate(output) if not line.startswith(" " * width)), len(output))
        cell = [line[width:] for line in output[:end]]
        return cell if width > len(">>> ") and any(map(code.acts, code.statements("\n".join(cell)))) else []
    more = output[: max(0, _statement_end([*given, *output], 0) - len(given))]
    return more if code.parse("\n".join([*given, *more])) else []


def _from_shell(lines: list[str]) -> list[str]:
    """The Python in `python -c "..."`, in a here-document, or after `$ cat file.py`; then the rest, as output."""
    text = "\n".join(lines)
    if start := re.search(r"\bpython[\d.]{0,5} +-c +([\"'])", text):
        ending = rf"(?<!\\){start[1]}"
    elif start := re.search(r"\b(?:python[\d.]{0,5}|cat) [^\n<]{0,80}<<-? ?['\"]?(\w+)[^\n]*\n", text):
        ending = rf"(?m)^{start[1]}$"
    elif start := re.search(r"[$%#] cat \S{1,200}\.py *\n", text):
        ending = r"(?m)^(?:\S{0,200}(?: \S{1,200})?\$ |% ).*|\Z"
    else:
        return lines
    program, *rest = re.split(ending, text[start.end() :], maxsplit=1)
    return [*textwrap.dedent(program.replace('\\"', '"')).split("\n"), "Output:", *"".join(rest).split("\n")]
