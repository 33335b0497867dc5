"""Steps in where the script compiles, exports or traces, and has each call compared with its eager original."""

import functools
import sys
from typing import Any, Callable, Dict, Tuple

from repro_torch.calls import Call, Comparison

torch: Any = sys.modules["torch"]


def attach(session: Any) -> None:
    if hasattr(torch, "compile"):
        torch.compile = _from_script(session, torch.compile, _compile)
    if hasattr(getattr(torch, "export", None), "export"):
        torch.export.export = _from_script(session, torch.export.export, _export)
    torch.jit.trace = _from_script(session, torch.jit.trace, _trace)


def _from_script(session: Any, real: Any, ours: Callable[..., Any]) -> Any:
    """torch compiles things for its own ends too, and those have no original that anyone has claimed to be right."""

    @functools.wraps(real)
    def either(*args: Any, **kwargs: Any) -> Any:
        if _is_compiling() or session.inside_a_call:
            return real(*args, **kwargs)
        caller = sys._getframe(1).f_code
        is_own = caller.co_filename == session.script or caller is getattr(_module_compile(), "__code__", None)
        return ours(session, real, *args, **kwargs) if is_own else real(*args, **kwargs)

    return either


def _module_compile() -> Any:
    return getattr(torch.nn.Module, "compile", None)


_is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)


def _compile(session: Any, real: Any, model: Any = None, **options: Any) -> Any:
    if model is None:
        return lambda function: _compile(session, real, function, **options)
    compiled = real(model, **options)
    if compiled is model or isinstance(compiled, type):
        return compiled
    is_module = isinstance(compiled, torch.nn.Module)
    entry = compiled.forward if is_module else compiled

    @functools.wraps(entry)
    def compared(*args: Any, **kwargs: Any) -> Any:
        if _is_compiling():
            return entry(*args, **kwargs)
        if session.is_reference:
            return model(*args, **kwargs)
        call = Call(model, args, kwargs, "compile", options, real)
        return Comparison(session, call).around(lambda: entry(*args, **kwargs))

    if not is_module:
        return compared
    compiled.forward = compared
    return compiled


def _export(session: Any, real: Any, mod: Any, args: Tuple[Any, ...] = (), kwargs: Any = None, **options: Any) -> Any:
    call = Call(mod, args, kwargs or {}, "export")
    return Comparison(session, call).around(lambda: real(mod, args, kwargs, **options))


def _trace(session: Any, real: Any, func: Any, example_inputs: Any = None, *more: Any, **options: Any) -> Any:
    inputs = tuple(example_inputs) if isinstance(example_inputs, (tuple, list)) else (example_inputs,)
    keywords: Dict[str, Any] = options.get("example_kwarg_inputs") or {}
    call = Call(func, () if keywords else inputs, keywords, "trace")
    return Comparison(session, call).around(lambda: real(func, example_inputs, *more, **options))
