"""Rewrites a script that asks for a GPU, for a fleet that has none."""

import ast
import re

from bot.libraries.profile import profiles_for
from bot.recipe import code

DEVICE_NAME = re.compile(r"""(["'])(?:cuda|gpu)(?::\d+)?\1""")
MOVE = re.compile(r"\.cuda\(\w*\)")


def on_cpu(script: str) -> str:
    """The text is rewritten, so that comments and lines stay. One that names a GPU only in comments stays whole."""
    rewritten = MOVE.sub(".cpu()", DEVICE_NAME.sub(r"\1cpu\1", script))
    for profile in profiles_for(code.modules(script)).values():
        for call in profile.waits_for_gpu:
            rewritten = rewritten.replace(f"{call}()", "None")
        for pattern, stand_in in profile.on_cpu.items():
            rewritten = re.sub(pattern, stand_in, rewritten)
    return script if rewritten == script or _dump(rewritten) == _dump(script) else rewritten


def _dump(script: str) -> list[str]:
    return [ast.dump(statement) for statement in code.statements(script)]
