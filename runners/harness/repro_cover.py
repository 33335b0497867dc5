"""Records which lines of a package's functions a script runs. What runs during an import is left out."""

import ast
import itertools
import sys
import threading
import time

import repro_torch.tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional, Set, Tuple

    Tracer = Callable[[Any, str, Any], Any]

LINES_PER_FUNCTION = 5000  # by then a hot one has shown what it does, and tracing it only costs time
CALLS_BETWEEN_LOOKS_AT_THE_CLOCK = 1 << 14


def after_imports(source: bytes, script: str) -> "Tuple[Any, Any]":
    """The code of the script's first imports, which tracing would only slow, and of the rest."""
    first, rest = ast.parse(source, script), ast.parse(source, script)
    leading = itertools.takewhile(lambda node: isinstance(node, (ast.Import, ast.ImportFrom)), first.body)
    count = 0 if b"__future__" in source else len(list(leading))
    first.body, rest.body = first.body[:count], rest.body[count:]
    return compile(first, script, "exec"), compile(rest, script, "exec")


def start(folders: "List[str]", seconds: float) -> "Callable[[], Dict[str, Any]]":
    """Returns what stops it, and gives what it saw."""
    prefixes, deadline, calls = tuple(folders), time.monotonic() + seconds, itertools.count(1)
    tracers: Dict[int, Optional[Tracer]] = {}
    seen: List[Tuple[Any, Set[int]]] = []
    imports: List[Any] = []

    def on_line_of(code: "Any") -> "Optional[Tracer]":
        lines: Set[int] = set()
        key, events = id(code), itertools.count()
        seen.append((code, lines))  # which also keeps its id from being used again

        def on_line(frame: "Any", event: str, _: "Any") -> "Optional[Tracer]":
            lines.add(frame.f_lineno)
            if next(events) > LINES_PER_FUNCTION:
                tracers[key] = frame.f_trace = None
            return tracers[key]

        return on_line if code.co_filename.startswith(prefixes) else None

    def on_import(frame: "Any", event: str, _: "Any") -> "Tracer":
        if event == "return":
            imports.pop()
        return on_import

    def on_call(frame: "Any", event: str, _: "Any") -> "Optional[Tracer]":
        if imports:
            return None
        if not next(calls) % CALLS_BETWEEN_LOOKS_AT_THE_CLOCK and time.monotonic() > deadline:
            sys.settrace(None)
        code = frame.f_code
        if id(code) not in tracers:
            if code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
                imports.append(code)
                return on_import
            tracers[id(code)] = on_line_of(code)
        return tracers[id(code)]

    def stop() -> "Dict[str, Any]":
        sys.settrace(None)
        files: Dict[str, Dict[str, List[int]]] = {}
        for code, lines in list(seen):
            if lines:
                files.setdefault(code.co_filename, {}).setdefault(code.co_name, []).extend(filter(None, lines))
        return files

    repro_torch.tracing.hide_from_compiler(start.__code__)
    threading.settrace(on_call)
    sys.settrace(on_call)
    return stop
