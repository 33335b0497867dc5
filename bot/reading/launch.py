"""Reads the command that a report says to run its script with: its variables, ranks and arguments."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from bot.libraries.profile import Profile
from bot.reading.markdown import code_spans
from bot.recipe import code
from runners.contract import MAX_RANKS, Launch

VARIABLE = re.compile(r"([A-Z][A-Z\d_]{0,60})=(.*)")
# These describe the reporter's machine, or would steer the sandbox.
NOT_TAKEN = re.compile(
    r"REPRO|PYTHON(PATH|HOME|STARTUP)|LD_|HF_|TPU_|PJRT_|\w*(PATH|HOME|DIR|_DEVICES|TOKEN)$|CC$|CXX$"
)
IS_A_CURE = re.compile(r"\b(works?|workaround|fine|passes|avoids?|fixe[sd]|goes away|disappears)\b", re.IGNORECASE)
RANKS = re.compile(r"--nproc[-_]per[-_]node[= ](\S+)")
USUAL_RANKS = 2
MAX_LINES, MAX_LINE_CHARS = 2000, 500


def read_launch(text: str, script: str, libraries: Iterable[Profile]) -> Launch:
    """Of several commands, only the variables that all of them set: the others are being compared."""
    libraries = list(libraries)
    commands = list(_commands(text, [name for each in libraries for name in each.launchers]))
    first = commands[0].env if commands else {}
    env = {name: value for name, value in first.items() if all(each.env.get(name) == value for each in commands)}
    needs_ranks = any(each.needs_launcher and re.search(each.needs_launcher, script) for each in libraries)
    ranks = next((each.ranks for each in commands if each.ranks), USUAL_RANKS if needs_ranks else 0)
    reads_arguments = code.mentions(script, "argv", "argparse")
    arguments = next((each.arguments for each in commands if each.arguments and reads_arguments), ())
    return Launch(env=env, arguments=arguments, ranks=ranks)


def as_typed(launch: Launch) -> str:
    program = ["torchrun", f"--nproc_per_node={launch.ranks}"] if launch.ranks else ["python"]
    variables = [f"{name}={shlex.quote(value)}" for name, value in launch.env.items()]
    return " ".join([*variables, shlex.join([*program, "script.py", *launch.arguments])])


def _commands(text: str, launchers: Sequence[str]) -> Iterator[Launch]:
    exported: list[str] = []
    introduction = ""
    for line in text.replace("\\\n", " ").splitlines()[:MAX_LINES]:
        for typed in code_spans(line[:MAX_LINE_CHARS]) or [line[:MAX_LINE_CHARS]]:
            words = _words(typed)
            exported += words[1:] if words[:1] == ["export"] else []
            command = _command([*exported, *words], launchers)
            if command and not IS_A_CURE.search(line.replace(typed, "") or introduction):
                yield command
        introduction = line if line.rstrip().endswith(":") else introduction if not line.strip() else ""


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line.strip().lstrip("$!#> "), comments=True) if "=" in line or ".py" in line else []
    except ValueError:
        return []


def _command(words: list[str], launchers: Sequence[str]) -> Launch | None:
    start = next((at for at, word in enumerate(words) if not VARIABLE.fullmatch(word)), len(words))
    script = next((at for at, word in enumerate(words) if at > start and word.endswith(".py")), None)
    if not script or not (words[start] in launchers or re.fullmatch(r"python[\d.]*", words[start])):
        return None
    pairs = (word.split("=", 1) for word in words[:start])
    env = {name: value for name, value in pairs if not NOT_TAKEN.match(name) and "\0" not in value}
    asked = RANKS.search(" ".join(words[start:script]))
    ranks = min(int(asked[1]), MAX_RANKS) if asked and asked[1].isdecimal() else USUAL_RANKS if asked else 1
    end = next((at for at, word in enumerate(words) if at > script and re.match(r"\d?[|<>&;]", word)), len(words))
    arguments = tuple(word for word in words[script + 1 : end] if word.isprintable())
    return Launch(env=env, arguments=arguments, ranks=ranks if set(launchers) & set(words[start:script]) else 0)
