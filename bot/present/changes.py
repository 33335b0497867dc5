"""The lines that a culprit changes and the script runs."""

import itertools
import textwrap

from bot.model.finding import Finding
from bot.present.document import Block, Code, Paragraph

SHOWN = 20


def changed_lines(finding: Finding, whole: bool) -> list[Block]:
    """As a code block, where no name in it can notify anyone."""
    lines = finding.culprit.lines if finding.culprit else ()
    if not lines:
        return []
    shown, text = lines if whole else lines[:SHOWN], []
    for file, group in itertools.groupby(shown, key=lambda line: line.file):
        own = list(group)
        code = textwrap.dedent("\n".join(line.text for line in own)).split("\n")
        text += [file, *(f"{'-+'[line.added]} {line.number:>4}  {each}" for line, each in zip(own, code, strict=False))]
    more = f" The first {SHOWN} of {len(lines)} are shown." * (len(shown) < len(lines))
    return [Paragraph([f"The script runs these of the lines that it changed.{more}"]), Code("\n".join(text), "diff")]
