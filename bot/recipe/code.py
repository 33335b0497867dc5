"""Gets a runnable script out of code as people paste it: prompts, output, magics and all."""

import ast
import re
import textwrap
import warnings
from collections.abc import Sequence

from bot.recipe.markdown import Block

PYTHON_LABELS = {"python", "py", "python3", "py3", "pycon", "ipython", "ipython3", "python-repl", "pytb"}
# Reporters label Python as anything; only these labels are believed when they say that it is not.
OTHER_LANGUAGES = {"yaml", "yml", "json", "toml", "ini", "diff", "c", "cpp", "c++", "cuda", "cmake", "mlir"}
PROMPT = re.compile(r"\s*(?:>>>(?: |$)|In ?\[[\d ]*\]: ?)")
CONTINUATION = re.compile(r"\s*\.\.\.+(?:: ?| |$)")
IMPORT = re.compile(r"import [\w.]+(?: as \w+)?\s*(?:[,;#]|$)|from [\w.]+ import ")
OUTPUT_STARTS = re.compile(r"Traceback \(most recent|-{20,}$|[\w.]*(?:Error|Exception): |(?:Output|Out ?\[\d+\]):")
TIMING_MAGIC = re.compile(r"^(\s*)%time(?:it)?\s+(?:-\w+\s*\d*\s+)*")
MAGIC = re.compile(r"^(\s*)(?:%%?[a-z]|![a-z./]|pip3? install ).*")
TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\u200b": "", "\xa0": " "})
SLIPS = ("NameError", "SyntaxError", "IndentationError")  # at a prompt, and then the reporter goes on
MAX_TRIMS = 200


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def script_from(blocks: Sequence[Block]) -> tuple[str, int] | None:
    """The script, and the number of blocks that went into it."""
    pieces = [piece for block in _join_unfenced(blocks) if (piece := _code_in(block))]
    # Written as Python, it runs even if we cannot parse it: the build's Python may be newer than ours.
    labelled = [block.text for block in blocks if block.language in PYTHON_LABELS and _imports(block.text)]
    if labelled and not any(map(_imports, pieces)):
        return textwrap.dedent(labelled[0]), 1
    chosen = _belonging_together(pieces)
    return ("\n".join(piece.strip("\n") + "\n" for piece in chosen), len(chosen)) if chosen else None


def _imports(code: str) -> bool:
    return any(IMPORT.match(line.strip()) for line in code.splitlines())


def _join_unfenced(blocks: Sequence[Block]) -> list[Block]:
    """In unfenced code, Markdown takes an indented part that follows a blank line for a block of its own."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if last and last.language is None and _imports(last.text) and block.language in ("", None):
            text = textwrap.indent(block.text, "    ") if block.language == "" else block.text
            whole = Block(f"{last.text}\n{text}", last.line, None)
            if len(_code_in(whole) or "") > len(_code_in(last) or ""):
                joined[-1] = whole
                continue
        joined.append(block)
    return joined


def _code_in(block: Block) -> str | None:
    if block.language in OTHER_LANGUAGES:
        return None
    lines = textwrap.dedent(block.text).split("\n")
    if block.language is None:
        start = next((number for number, line in enumerate(lines) if IMPORT.match(line)), len(lines))
        lines = lines[start:]
    elif any(PROMPT.match(line) for line in lines) and not _is_program("\n".join(lines)):
        return _from_transcript(lines)
    elif not _is_program("\n".join(lines)):
        lines = _from_shell(lines)
    for attempt in (lines, [line.translate(TYPOGRAPHY) for line in lines]):
        if (code := _runnable(attempt, cut_at_prose=block.language is None)) and _is_program(code):
            return code
    return None


def _runnable(lines: list[str], *, cut_at_prose: bool) -> str | None:
    end = next((number for number, line in enumerate(lines) if OUTPUT_STARTS.match(line)), len(lines))
    for candidate in (lines[:end], lines, _without_magics(lines[:end])):
        if parse("\n".join(candidate)):
            return "\n".join(candidate)
    if cut_at_prose:
        ends = [number for number in range(end) if not lines[number].startswith((" ", "\t"))]
        for number in reversed(ends[:MAX_TRIMS]):
            tree = parse("\n".join(lines[:number]))
            if tree and tree.body and _acts(tree.body[-1]):
                return "\n".join(lines[:number])
    return None


def _without_magics(lines: Sequence[str]) -> list[str]:
    return [MAGIC.sub(lambda found: f"{found[1]}pass" if found[1] else "", TIMING_MAGIC.sub(r"\1", x)) for x in lines]


def _from_transcript(lines: Sequence[str]) -> str | None:
    entries: list[list[str]] = []
    slips = set()
    continues = False
    for line in lines:
        if prompt := PROMPT.match(line):
            entries.append([line[prompt.end() :]])
            continues = True
        elif continues and (prompt := CONTINUATION.match(line)):
            entries[-1].append(line[prompt.end() :])
        else:
            continues = False
            if entries and line.strip().startswith(SLIPS):
                slips.add(len(entries) - 1)
    entries = [entry for number, entry in enumerate(entries) if number not in slips or number == len(entries) - 1]
    # An entry that does not parse was a typo, and the reporter typed it again.
    statements = [code for entry in entries if parse(code := "\n".join(_without_magics(entry)).rstrip()) and code]
    kept = [code for code in statements if code not in ("exit()", "quit()", "exit", "quit")]
    return "\n".join(_echoing(code) for code in kept) or None


def _echoing(code: str) -> str:
    """A prompt prints an expression's value, and that value may be the whole report."""
    tree = parse(code)
    if not tree or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr) or code.startswith("print("):
        return code
    return f"__import__('sys').displayhook({ast.get_source_segment(code, tree.body[0].value)})"


def _from_shell(lines: list[str]) -> list[str]:
    """The Python in `python -c "..."`, in a here-document, or after `$ cat file.py`."""
    text = "\n".join(lines)
    found = (
        re.search(r"\bpython[\d.]* +-c +(?P<end>[\"'])(?P<code>.*?)(?<!\\)(?P=end)", text, re.DOTALL)
        or re.search(r"<<-? *['\"]?(?P<end>\w+)['\"]?[^\n]*\n(?P<code>.*?)\n(?P=end)$", text, re.DOTALL | re.MULTILINE)
        or re.search(r"[$%#] cat \S+\.py *\n(?P<code>.*?)(?:^\S*(?: \S+)?\$ |^% |\Z)", text, re.DOTALL | re.MULTILINE)
    )
    return textwrap.dedent(found["code"].replace('\\"', '"')).split("\n") if found else lines


def _acts(statement: ast.stmt) -> bool:
    """Output such as `3`, `[1, 2]`, `numpy==1.2` and `Error: x` is valid Python too."""
    if isinstance(statement, ast.Expr):
        return any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return not (isinstance(statement, ast.AnnAssign) and statement.value is None)


def _is_program(code: str) -> bool:
    tree = parse(code)
    return bool(tree and any(map(_acts, tree.body)))


def _belonging_together(pieces: Sequence[str]) -> list[str]:
    """The first piece that imports something, and the later ones that carry on from it.

    Pasted output (`tensor([1.])`) and quoted library code use names that nothing before them defines, and a
    second whole program is another example or the workaround.
    """
    first = next((number for number, piece in enumerate(pieces) if _imports(piece)), 0)
    chosen = list(pieces[first : first + 1])
    for piece in pieces[first + 1 :]:
        defined, _ = _names("\n".join(chosen))
        own, used = _names(piece)
        only_set_up = all(isinstance(node, ast.Import | ast.ImportFrom) for node in _statements("\n".join(chosen)))
        if only_set_up or (used - own) & defined:
            chosen.append(piece)
    return chosen


def _statements(code: str) -> list[ast.stmt]:
    return tree.body if (tree := parse(code)) else []


def _names(code: str) -> tuple[set[str], set[str]]:
    """Those that the code defines, and those that it reads."""
    defined: set[str] = set()
    used: set[str] = set()
    for node in (node for statement in _statements(code) for node in ast.walk(statement)):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name.split(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
    return defined, used


def undefined_names(code: str) -> set[str]:
    defined, used = _names(code)
    return used - defined


def only_prints(script: str) -> bool:
    """Whether the script leaves it to the reader to see what is wrong."""
    return not re.search(r"^\s*(assert|raise)\b|\bassert_\w+\(|\.assert[A-Z]\w*\(|\bexit\(", script, re.MULTILINE)


def only_imports(script: str) -> bool:
    acting = [node for node in _statements(script) if _acts(node)]
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in acting)
