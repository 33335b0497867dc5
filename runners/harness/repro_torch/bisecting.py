"""Asks torch's own bisector which back end goes wrong first, and in which of its parts."""

import copy
import sys
from typing import Any, Callable, Dict, Optional

from repro_torch import values

torch: Any = sys.modules["torch"]
BACKENDS = ("eager", "aot_eager", "inductor")  # for a torch that has no bisector


def locate(call: Any, agrees: Callable[[Any], bool]) -> Optional[Dict[str, Any]]:
    """It must be run in a fork. The bisector counts in this process, so each try gets copies and no fork of its own."""
    draws, right = values.random_state(), []

    def agrees_on_copies(**options: Any) -> bool:
        values.set_random_state(draws)
        try:
            args, kwargs = copy.deepcopy((call.args, call.kwargs))
        except RuntimeError:  # they are part of a graph
            args, kwargs = call.args, call.kwargs
        return agrees(call._replace(args=args, kwargs=kwargs, options=dict(call.options, **options)))

    try:
        from torch._inductor.compiler_bisector import CompilerBisector
    except ImportError:
        wrong = next((name for name in BACKENDS if not agrees_on_copies(backend=name, mode=None, options=None)), None)
        return {"backend": wrong} if wrong else None

    def attempt() -> bool:
        backend = CompilerBisector.get_backend()
        passes = agrees_on_copies(**({} if backend == "inductor" else {"mode": None, "options": None}))
        right.extend([backend] if passes and not CompilerBisector.get_subsystem() else [])
        return passes

    found = CompilerBisector.do_bisect(attempt)
    if not found:
        return None
    last_right = next((name for name in reversed(right) if name in BACKENDS), None)
    operator = found.debug_info if found.debug_info != found.subsystem else None
    return {"backend": found.backend, "subsystem": found.subsystem, "operator": operator, "last_right": last_right}
