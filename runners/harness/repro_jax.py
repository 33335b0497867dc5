"""All that the harness knows of jax."""

import functools
import io
import sys
from contextlib import redirect_stdout
from typing import Any, Dict, List

PLATFORMS = {"cuda": "gpu", "tpu": "tpu", "xla-cpu": "cpu"}


def serves(device: str) -> bool:
    return "jax" in sys.modules


def verify(device: str) -> Dict[str, Any]:
    found = sys.modules["jax"].devices()[0]
    if found.platform != PLATFORMS[device]:
        return {"problem": "jax fell back to {}".format(found.platform)}
    return {"seen": found.device_kind}


def attach(session: Any) -> None:
    """Has each call of a function that the script jits compared with the same call under `disable_jit`."""
    jax: Any = sys.modules["jax"]
    real = jax.jit

    @functools.wraps(real)
    def jit(*args: Any, **options: Any) -> Any:
        made = real(*args, **options)
        is_own = sys._getframe(1).f_code.co_filename == session.script
        donates = any(name.startswith("donate") for name in options)  # then its inputs are gone afterwards
        return _Compared(session, made) if is_own and args and not donates else made

    jax.jit = jit


class _Compared:
    def __init__(self, session: Any, jitted: Any) -> None:
        self._session, self._jitted = session, jitted
        functools.update_wrapper(self, jitted, updated=())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_jitted"), name)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        jax: Any = sys.modules["jax"]
        session, run = self._session, functools.partial(self._jitted, *args, **kwargs)
        is_traced = any(isinstance(each, jax.core.Tracer) for each in jax.tree_util.tree_leaves((args, kwargs)))
        place = None if is_traced else session.next_place()
        try:
            with session.calling():
                result = run()
        except Exception as error:
            if place:
                self._compare(place, run, error)
            raise
        if place:
            self._compare(place, run, result)
        return result

    def _compare(self, place: str, run: Any, result: Any) -> None:
        """jax's functions are pure, so the original can simply be run afterwards."""
        from repro_closeness import Outcome, compare

        def outcome(value: Any) -> Any:
            failed = isinstance(value, Exception)
            return Outcome({}, session.describe(value)) if failed else Outcome({"values": _read(value)})

        session, jax = self._session, sys.modules["jax"]
        with session.spending(), session.calling(), jax.disable_jit(), redirect_stdout(io.StringIO()):
            try:
                expected = run()
            except Exception as error:
                expected = error
            try:
                found = compare(outcome(result), outcome(expected), lambda: None)
            except Exception:  # it holds tracers, or keys
                found = None
        session.report(place, "jit", found)


def _read(result: Any) -> List[Any]:
    import numpy
    from repro_closeness import TOLERANCES, Value

    arrays = [numpy.asarray(sys.modules["jax"].numpy.asarray(each)) for each in _leaves(result)]
    widened = [
        each.astype(complex if each.dtype.kind == "c" else float) if str(each.dtype) in TOLERANCES else each
        for each in arrays
    ]
    return [Value(str(one)[:200], wide, str(one.dtype), one.shape) for one, wide in zip(arrays, widened)]


def _leaves(result: Any) -> List[Any]:
    return list(sys.modules["jax"].tree_util.tree_leaves(result))
