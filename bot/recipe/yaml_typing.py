"""Rewrites YAML as people type it into the YAML that they mean. Every line keeps its number."""

import re

from bot.recipe.errors import BadInput

# These hold text that is pasted from an error, where `: `, ` #12` and a leading `[` are common.
PATTERN_FIELDS = ("fails_with", "pattern")
ENTRY = re.compile(r"( *)(?:([A-Za-z_][\w-]*)[ \t\xa0]*:|-)([ \t\xa0]*)(.*)")
BLOCK_HEADER = re.compile(r"(?:&\S+ +)?[|>][-+1-9]{0,2}(?:\s+#.*)?")
QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"\\]|\\.)*+\""""
SKIPPED = rf"""(?<!\w)(?:{QUOTED}|['"].*)"""  # a quote that is never closed is looked at once
CURLY = re.compile(rf"{SKIPPED}|(?:^|(?<=[\[{{,: ]))(?:[“„]([^“”„]*+)[”“]|‘([^‘’]*+)’)(?=\s*+(?:$|[,\]}}#]))")
DECIMAL_COMMA = re.compile(rf"{SKIPPED}|\b(min|max|rtol|atol|timeout): (-?\d++),(\d++)", re.IGNORECASE)


def field_name(key: str) -> str:
    return re.sub(r"[-\s]", "_", key.strip().lower())


def as_meant(text: str) -> str:
    lines = [
        re.sub(r"^[ \xa0]+", lambda indent: " " * len(indent[0]), line)
        for line in re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    ]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and re.fullmatch(r"```\w*\s*", lines[filled[0]]) and lines[filled[-1]].rstrip() == "```":
        lines[filled[0]] = lines[filled[-1]] = ""  # copied from a comment, with its fence
    inside = None  # the indentation of the entry whose value goes on over these lines
    for number, line in enumerate(lines):
        if not line.strip():
            lines[number] = line.partition("\t")[0]
            continue
        if inside is not None and _indentation(line) > inside:
            continue
        inside = None
        found = ENTRY.fullmatch(line)
        if not found:
            inside = None if line.lstrip().startswith(("#", "'", '"')) else _indentation(line)
            continue
        indent, key, gap, value = found.groups()
        if value and not gap and (indent or not key):  # an address, or a negative number
            continue
        name, value = field_name(key or ""), re.sub(r"\t(?=#)", " ", value.rstrip())
        if name == "script" and not indent:
            value = _script(value, next(filter(str.strip, (lines[at] for at in range(number + 1, len(lines)))), ""))
        elif name not in ("command", "build"):
            value = _value(name, value)
        lines[number] = f"{indent}{f'{key}:' if key else '-'} {value}"
        if name not in (*PATTERN_FIELDS, "script", "command", "build"):
            lines[number] = DECIMAL_COMMA.sub(_with_point, lines[number])
        if not re.fullmatch(r"(&\S+)? *(#.*)?", value):
            inside = len(indent)
    return "\n".join(lines)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _script(value: str, following: str) -> str:
    """Python's line breaks matter, so they are never folded."""
    if BLOCK_HEADER.fullmatch(value):
        return value.replace(">", "|", 1)
    return "|" if not value and re.match(r""" ++(?:'''|\"\"\"|[^'"|>&*])""", following) else value


def _value(name: str, value: str) -> str:
    if value.startswith(("[", "{", "“", "„", "‘")):
        value = CURLY.sub(lambda found: _quote(found[found.lastindex]) if found.lastindex else found[0], value)
    if name in ("versions", "") and re.match(r"""(\[([^'"#]*,)? *)?([>!]=|>) *v?\d""", value):
        return _quote(value.partition(" #")[0].strip("[] "))
    if name not in PATTERN_FIELDS or BLOCK_HEADER.fullmatch(value):
        return value
    text = re.split(r"\s#(?!\d)", value)[0].rstrip()
    if quoted := re.match(QUOTED, value):
        is_yaml = bool(re.fullmatch(r"\s*(,|#.*)?", value[quoted.end() :]))
    else:
        is_yaml = bool(re.fullmatch(r"""['"&#].*|\*\w+|\[[^\[\]]*\]""", text))
        is_yaml |= not re.search(r"^[\[{*!@%`>|]|:(\s|$)|\s#", text)
    return value if is_yaml else _quote(text)


def _quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _with_point(found: re.Match[str]) -> str:
    name, whole, rest = found.groups()
    if not name:
        return found[0]
    if len(rest) == 3 and whole.strip("-0"):
        whole = whole[:20]
        raise BadInput(f"`{name}`: {whole},{rest} can be read in two ways. Write {whole}{rest} or {whole}.{rest}.")
    return f"{name}: {whole}.{rest}"
