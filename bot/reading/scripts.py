"""The scripts that a report's code may be read as."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress

from bot.reading import customary, idle, pasted_tests, version_checks
from bot.reading.markdown import code_spans
from bot.reading.report import Piece, Report
from bot.reading.snippets import Entry
from bot.reasons import Reason, reason
from bot.recipe import code
from bot.recipe.claims import Reading
from bot.recipe.errors import BadInput

SLIPS = ("NameError", "SyntaxError", "IndentationError")  # at a prompt, and then the reporter goes on
BARE_CALL = re.compile(r"(?<!\S)[A-Za-z_][\w.]*\((?:\S|(?<=,) )+\)[\w.]*(?<!\.)")
MAX_ALONE = 3
MAX_SPANS = 20
MAX_LINE_CHARS = 200


def plain_script(report: Report) -> tuple[str, list[Reason]] | None:
    """The likeliest reading, as a script that runs under plain Python."""
    if report.unparsed and not any(piece.imports for piece in report.pieces):
        return report.unparsed, []
    corrected = [piece for piece in report.corrections if piece.imports][-1:]
    if chosen := corrected or _belonging_together(report.pieces):
        notes = [reason("joined_blocks", count=len(chosen))] if len(chosen) > 1 else []
        return "\n".join(map(_as_script, chosen)), [reason("corrected")] if corrected else notes
    spans = _inline_code(report)
    return ("".join(f"{_echoing(span)}\n" for span in spans), [reason("inline_code")]) if spans else None


def readings_of(report: Report, package: str | None) -> list[Reading]:
    """Likeliest first. Run statement by statement, all the blocks together usually hold the bug, whichever has it."""
    sources, spans = [piece.source for piece in report.pieces], [f"{span}\n" for span in _inline_code(report)]
    joined = [reason("joined_blocks", count=len(sources))] if len(sources) > 1 else []
    ways = [
        ([*([] if piece.imports else sources), piece.source], [reason("corrected")])
        for piece in report.corrections[-1:]
    ]
    ways += [(sources, joined)] if sources else []
    ways += [([*sources, "".join(spans)], [*joined, reason("inline_code")])] if spans else []
    alone = [(number, piece) for number, piece in enumerate(report.pieces, 1) if number > 1 and piece.imports]
    ways += [([piece.source], [reason("block_alone", number=number)]) for number, piece in alone[:MAX_ALONE]]
    wrapped = [entry.source.strip() for piece in report.pieces for entry in piece.entries if entry.rejoined]
    mends = [reason("rejoined", line=source.partition("\n")[0][:MAX_LINE_CHARS]) for source in wrapped]
    readings = [completed(parts, [*notes, *mends], package) for parts, notes in ways]
    dropped = tuple(line[:MAX_LINE_CHARS] for line in report.dropped)
    return [reading.model_copy(update={"dropped": dropped}) for reading in readings]


def completed(parts: Sequence[str], notes: list[Reason], package: str | None) -> Reading:
    script, checks = version_checks.set_aside("\n".join(parts))
    added = customary.missing_imports(script, package)
    calls: list[str] = []
    with suppress(BadInput):  # a quoted test that cannot be called does not spoil the other blocks
        calls = pasted_tests.missing_calls(script)
    calls += filter(None, map(idle.call_of, idle.uncalled(script)))
    notes = [*notes, *(reason("set_aside", line=check[:MAX_LINE_CHARS]) for check in checks)]
    notes += [reason("assumed_import", statement=line) for line in added]
    notes += [reason("assumed_call", call=call) for call in calls]
    return Reading(script="\n".join([*added, script.rstrip("\n"), *calls, ""]), notes=tuple(notes))


def _inline_code(report: Report) -> list[str]:
    """Calls and assignments in backticks. `f()` only names a function."""
    prose = [passage.text for passage in report.passages if passage.kind == "prose"]
    title = "".join(prose[:1]).strip().partition("\n")[0][:300]  # where backticks are often left out
    found = [span for text in prose for span in code_spans(text)] + ([] if "`" in title else BARE_CALL.findall(title))
    spans = dict.fromkeys(span.strip() for span in found if "\n" not in span)
    calls = [span for span in spans if re.search(r"\w\([^)]|^\w+ = ", span) and "..." not in span]
    return [span for span in calls[: 2 * MAX_SPANS] if any(map(code.acts, code.statements(span)))][:MAX_SPANS]


def _as_script(piece: Piece) -> str:
    def slipped(entry: Entry) -> bool:
        return entry.at_prompt and any(line.strip().startswith(SLIPS) for line in entry.output)

    kept = [entry for entry in piece.entries if not slipped(entry) or entry is piece.entries[-1]]
    return Piece([Entry(_echoing(entry.source)) if entry.at_prompt else entry for entry in kept]).source


def _echoing(source: str) -> str:
    """A prompt prints an expression's value, and that value may be the whole report."""
    body = code.statements(source)
    if len(body) != 1 or not isinstance(body[0], ast.Expr) or source.startswith("print("):
        return source
    return f"__import__('sys').displayhook({code.statement_sources(source)[0]})"


def _belonging_together(pieces: Sequence[Piece]) -> list[Piece]:
    """The first piece that imports something, the set-up that it needs, and the later pieces that carry on from it.

    Quoted library code uses names that nothing before it defines, and a second whole program is another example.
    """
    if not pieces:
        return []
    first = next((number for number, piece in enumerate(pieces) if piece.imports), 0)
    defined, used = code.names(pieces[first].source)
    chosen = [piece for piece in pieces[:first] if code.names(piece.source)[0] & (used - defined)] + [pieces[first]]
    only_set_up = code.only_imports(pieces[first].source)
    for piece in pieces[first + 1 :]:
        own, used = code.names(piece.source)
        if only_set_up or (used - own) & defined:
            chosen.append(piece)
            defined |= own
            only_set_up &= code.only_imports(piece.source)
    return chosen
