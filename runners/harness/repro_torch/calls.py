"""A compiled, exported or traced call, and its eager original on the same inputs, state and random numbers."""

import copy
import functools
import inspect
import os
import sys
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

import repro_apart
from repro_closeness import PARTS, Finding, Outcome, compare, leaves
from repro_torch import values

torch: Any = sys.modules["torch"]
Work = Callable[["Call"], Any]


class Call(NamedTuple):
    original: Any
    args: Tuple[Any, ...]
    kwargs: Dict[str, Any]
    by: str
    options: Optional[Dict[str, Any]] = None
    compile: Any = None

    @property
    def tensors(self) -> List[Any]:
        """Its inputs, then its module's parameters and buffers."""
        given = [getattr(self.original, "__self__", self.original), *leaves([self.args, self.kwargs])]
        modules = [each for each in given if isinstance(each, torch.nn.Module)]
        own = [tensor for module in modules for tensor in (*module.parameters(), *module.buffers())]
        return [each for each in given if isinstance(each, torch.Tensor)] + own


class Comparison:
    def __init__(self, session: Any, call: Call) -> None:
        self.session, self.call = session, call
        # A device that has started cannot be used in a fork.
        self.can_fork = not torch.cuda.is_initialized() and "torch_xla" not in sys.modules
        self.gradients = session.settings["gradients"] and self.can_fork and call.by == "compile"

    def around(self, act: Callable[[], Any]) -> Any:
        """Whatever `act` returns or raises reaches the script unchanged."""
        place = self.session.next_place()
        judge = self._prepare() if place else None
        try:
            with self.session.calling():
                result = act()
        except Exception as error:
            if place:
                self._conclude(place, judge, functools.partial(Outcome, {}, self.session.describe(error)))
            raise
        if place:
            self._conclude(place, judge, lambda: self._what_it_gave(result))
        return result

    def _prepare(self) -> Optional[Callable[[Optional[Outcome]], Optional[Finding]]]:
        """Keeps the state from before the call."""
        if self.can_fork:
            before = repro_apart.Fork(lambda got: got and self._judge(got, self._in_fork))
            return lambda got: before.ask(got, self.session.seconds_left)
        if not _is_self_contained(self.call.original):
            return None
        try:
            saved, draws = copy.deepcopy(self.call), values.random_state()
        except Exception:
            return None
        return lambda got: got and self._judge(got, lambda work: _on_copy(self.session, saved, draws, work))

    def _conclude(self, place: str, judge: Any, gave: Callable[[], Optional[Outcome]]) -> None:
        with self.session.spending():
            got = self._in_fork(lambda _: gave()) if self.can_fork else _or_none(gave)
            self.session.report(place, self.call.by, judge(got) if judge else None)

    def _in_fork(self, work: Work) -> Any:
        def alone() -> Any:
            # Neither OpenMP's threads nor Inductor's are in a fork, and it would wait for them for ever.
            torch.set_num_threads(1)
            if "torch._inductor.config" in sys.modules:
                torch._inductor.config.compile_threads = 1
            os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
            self.session.inside_a_call = True
            return work(self.call)

        return repro_apart.in_fork(alone, self.session.seconds_left)

    def _what_it_gave(self, result: Any) -> Optional[Outcome]:
        call = self.call
        if call.by == "compile":
            return self._outcome(call, lambda: result)
        if not self.can_fork:  # running the product again could change the script's own module
            return None
        made = result.module() if call.by == "export" else result
        outcome = self._outcome(call, lambda: made(*call.args, **call.kwargs))
        promised = values.promised_shapes(result) if call.by == "export" else None
        return Outcome({"values": outcome.parts.get("values", [])}, outcome.raised, promised=promised)

    def _outcome(self, call: Call, run: Callable[[], Any]) -> Outcome:
        before = values.random_state()
        try:
            result = run()
            inputs = [each for each in call.tensors if not isinstance(each, torch.nn.Parameter)]
            parts = {"values": values.read(result), "mutation": values.read(inputs)}
            if self.gradients:
                parts["gradients"] = values.read(values.gradients(result, call.tensors))
        except Exception as error:
            return Outcome({}, self.session.describe(error))
        return Outcome(parts, random=not all(map(torch.equal, before, values.random_state())))

    def eager(self, call: Call) -> Outcome:
        self.session.is_reference = True
        try:
            return self._outcome(call, lambda: call.original(*call.args, **call.kwargs))
        finally:
            self.session.is_reference = False

    def in_float64(self, call: Call) -> Optional[Outcome]:
        with values.in_float64():
            outcome = self.eager(call)
        return None if outcome.raised else outcome

    def _with_filled_memory(self, call: Call) -> Outcome:
        """So that what was never written differs from the first eager run."""
        if self.can_fork:
            torch.use_deterministic_algorithms(True, warn_only=True)
        return self.eager(call)

    def compiled_afresh(self, call: Call) -> Outcome:
        """With eager's random numbers, which Inductor does not use unless it is asked to."""
        torch._dynamo.reset()
        compiled = call.compile(call.original, **(call.options or {}))
        with torch._inductor.config.patch(fallback_random=True):
            return self._outcome(call, lambda: compiled(*call.args, **call.kwargs))

    def _judge(self, got: Outcome, apart: Callable[[Work], Any]) -> Optional[Finding]:
        expected = apart(self.eager)
        if not expected:
            return None
        exact = functools.lru_cache(None)(lambda: apart(self.in_float64))
        found = dict(compare(got, expected, exact), random=expected.random)
        if found.get("aspect") in PARTS:
            if expected.random and self._draws_its_own():
                again = apart(self.compiled_afresh) if self.can_fork and self.call.by == "compile" else None
                agrees = again and not {"aspect", "unsure"} & {
                    k for k, v in compare(again, expected, exact).items() if v
                }
                return {"random": True, "unsure": not agrees}
            second = apart(self._with_filled_memory)
            if not second or compare(second, expected, exact).get("aspect") or self._was_run_twice(expected):
                return {"unsure": True}
        if found.get("aspect") and self.session.settings["locate"] and self.can_fork and self.call.by == "compile":
            from repro_torch import bisecting

            def agrees_again(call: Call) -> bool:
                return bool(compare(self.compiled_afresh(call), expected, exact).get("aspect") != found["aspect"])

            found["stage"] = apart(lambda call: bisecting.locate(call, agrees_again))
        return found

    def _draws_its_own(self) -> bool:
        if self.call.by != "compile":
            return self.call.by == "trace"  # tracing has drawn some already
        config = getattr(sys.modules.get("torch._inductor"), "config", None)
        uses_inductor = (self.call.options or {}).get("backend", "inductor") == "inductor"
        return uses_inductor and not getattr(config, "fallback_random", False)

    def _was_run_twice(self, expected: Outcome) -> bool:
        """Tracing runs the original, and so moves any state that it keeps."""
        if self.call.by != "trace":
            return False
        before = [each for each in self.call.tensors if not isinstance(each, torch.nn.Parameter)]
        return bool(compare(Outcome({"mutation": values.read(before)}), expected, lambda: None).get("gap"))


def _or_none(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except Exception:
        return None


def _on_copy(session: Any, saved: Call, draws: List[Any], work: Work) -> Any:
    now = values.random_state()
    values.set_random_state(draws)
    try:
        with session.calling():
            return _or_none(lambda: work(copy.deepcopy(saved)))
    finally:
        values.set_random_state(now)


def _is_self_contained(original: Any) -> bool:
    """A function is not copied with what it refers to, and running it again must change nothing of the script's."""
    if not inspect.isfunction(original):
        return isinstance(getattr(original, "__self__", original), torch.nn.Module)
    used = inspect.getclosurevars(original)
    outside = [*used.nonlocals.values(), *used.globals.values()]
    return all(inspect.ismodule(each) or isinstance(each, (int, float, str, type, torch.dtype)) for each in outside)
