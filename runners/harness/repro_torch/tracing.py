"""Lets lines be recorded under `torch.compile`, which would otherwise try to compile the recorder."""

import sys
from types import CodeType

import repro_hooks

MODULE = "torch._dynamo.eval_frame"


def hide_from_compiler(code: CodeType) -> None:
    """With the functions that are defined in it."""
    repro_hooks.after_import(MODULE, lambda: _skip(code))


def _skip(code: CodeType) -> None:
    sys.modules[MODULE].skip_code(code)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            _skip(each)
