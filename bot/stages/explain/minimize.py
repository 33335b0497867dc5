"""Shrinks the script for as long as the bad build keeps its symptom and the good build passes."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.finding import Minimal
from bot.model.need import Done, Need, Step, gather, once
from bot.reasons import Reason, reason
from bot.recipe import code
from bot.shrink import standalone
from bot.shrink.checks import Check
from bot.shrink.edits import size_of, smaller_scripts, with_the_same_cause
from bot.stages.explain.screening import Sides, Symptom
from bot.verdict.builder import contrast, kind_of
from bot.verdict.facts import DeviceResult
from runners.contract import SCRIPT_DEVICES, Attempt, Result

# Choosing edits is quadratic in these, in the loop that serves all runs.
MAX_STATEMENTS, MAX_NODES = 400, 8000
MAX_CHECKS = 16
MAX_OVERTURNED = 4  # scripts that fresh processes do not bear out, before screening is no longer believed
UNSTEADY_RUNS = 5  # in fresh processes, of a script that measures or draws something
SPARE_PROBES = 40  # for confirming
Outcome = Minimal | Reason | None  # a reason where it cannot be done


def minimize(evidence: Evidence, result: DeviceResult) -> Step[Outcome]:
    step = _minimize(evidence, result) if evidence.task.minimize else Done(None)
    return Done(None) if isinstance(step.value, Reason) and evidence.task.minimize != "asked" else step


def _minimize(evidence: Evidence, result: DeviceResult) -> Step[Outcome]:
    task, oracle, found = evidence.task, result.oracle, result.bisection
    if not oracle or not found or kind_of(result) in ("inconclusive", "not_reproduced"):
        return Done(reason("no_symptom_to_keep"))
    good, bad = contrast(result) or (None, found.ran[-1])
    script = bad.target.script or task.recipe.script or ""
    if not code.parse(script) or size_of(script)[0] > MAX_STATEMENTS or size_of(script)[1] > MAX_NODES:
        return Done(reason("not_shrinkable", most=MAX_STATEMENTS))
    if found.estimate.noisy and oracle.scale == "failure":
        return Done(reason("too_flaky_to_shrink"))
    seed, checks = evidence.results(bad.target)[0].seed, []
    with suppress(SyntaxError, RecursionError):  # a statement cannot stand where a check puts it, or is too deep
        for check in oracle.checks(script, good, bad)[:MAX_CHECKS]:
            plain = standalone.without_reprobot(check.script, seed, SCRIPT_DEVICES[bad.target.device])
            checks += [replace(check, script=plain)] if plain else []
    return _Shrinking(Sides(evidence, good, bad), script, noisy=found.estimate.noisy).search(checks)


class _Shrinking:
    def __init__(self, sides: Sides, original: str, *, noisy: bool) -> None:
        self.sides, self.original, self.evidence = sides, original, sides.evidence
        self.runs = UNSTEADY_RUNS if noisy or self.evidence.recipe.measures_time else 2
        self.waiting = Need(None) if None in sides.results else None
        overrides = ((record.target.override, str(record.target.script)) for record in self.evidence.records)
        fresh = {text for override, text in overrides if override and override.smaller and not override.batch}
        self.confirming = {f"{ast.unparse(ast.parse(text))}\n": text for text in fresh}  # by its unformatted form
        ended = list(filter(None, sides.results))
        self.spent = (
            sum(each.run_seconds for each in ended) > self.evidence.task.minimize_seconds
            or len(self.evidence.records) > self.evidence.task.max_probes - SPARE_PROBES
            or sum(not each.screened for each in ended) > 2
        )

    def search(self, checks: Sequence[Check]) -> Step[Outcome]:
        start = self._start(checks)
        if isinstance(start, Need | Done):
            return start
        first, symptom = start
        screened = self.sides.endings[self.sides.bad.target]
        fared = {each: holds for each in screened if (holds := self.sides.holds(each, symptom)) is not None}
        worked = {screened[each].attempt.edit: holds for each, holds in fared.items()}
        holding = [each for each, holds in fared.items() if holds and size_of(each) <= size_of(first)]
        standing = [each for each in holding if not self._contradicts(self.confirming.get(each, ""), symptom)]
        if len(holding) - len(standing) >= MAX_OVERTURNED:
            standing, self.spent = [each for each in standing if each == first], True
        if not standing:
            return Done(reason("check_unsteady"))
        best = min(standing, key=size_of)
        if self.sides.good:
            smaller = smaller_scripts(best, symptom.check, worked, screened[best].literals)
        else:
            smaller = with_the_same_cause(best, symptom.statement, worked)
        untried = (Attempt(script=each, edit=name) for name, each in smaller if self.sides.holds(each, symptom) is None)
        if need := self.waiting or (None if self.spent else self.sides.screen(untried, self.sides.watched(symptom))):
            return once(self._minimal(best), need)
        return self._finish(best, symptom)

    def _start(self, checks: Sequence[Check]) -> tuple[str, Symptom] | Step[Outcome]:
        """The first way of checking that tells the builds apart."""
        sides = self.sides
        for at, check in enumerate(checks):
            ending = sides.on_bad(check.script)
            symptom = ending and Symptom.of(check.script, ending, exactly=not sides.good)
            if symptom and (not symptom.error or check.error not in (None, symptom.error)):
                continue
            holds = sides.holds(check.script, symptom) if symptom else None
            seen = sum(each.attempt.script == check.script for r in sides.results if r for each in r.screened)
            watched = sides.watched(symptom) if symptom and seen < 2 else ()  # known only once the check is
            if holds and symptom and not watched:
                return check.script, symptom
            if holds is not False and not self.spent:
                rest = [check] if watched else checks[at:]
                return once(None, self.waiting or sides.screen([Attempt(script=each.script) for each in rest], watched))
        return Done(reason("no_check_fits"))

    def _finish(self, best: str, symptom: Symptom) -> Step[Outcome]:
        sides, script = self.sides, standalone.formatted(best)
        minimal = self._minimal(best)
        if need := sides.confirm(script, UNSTEADY_RUNS if "rand" in script else self.runs):
            return once(minimal, need)
        if self._contradicts(script, symptom):  # formatting has changed a docstring, and so hid it from the search
            return Done(reason("check_unsteady"))
        minimal = minimal.model_copy(update={"confirmed": True, "cut_short": self.spent})
        return self._with_test(minimal, best, symptom)

    def _with_test(self, minimal: Minimal, best: str, symptom: Symptom) -> Step[Outcome]:
        """The plainest that pytest bears out. The last runs the script apart, and so is right even without pytest."""
        sides = self.sides
        *plain, apart = standalone.as_tests(best)
        for test in (*plain, apart):
            script = standalone.under_pytest(test)
            if need := sides.run_pytest(script):
                return once(minimal, need)
            bad, good = sides.fresh(sides.bad, script)[0], sides.fresh(sides.good, script)
            fails = _pytest_says(bad) == "failed" and (test == apart or symptom.fails_the_test(bad.raised))
            if fails and all(_pytest_says(each) == "passed" for each in good):
                return self._with_backend(minimal.model_copy(update={"test": test, "tested": True}), best)
        if all(map(_pytest_says, (bad, *good))):
            return Done(reason("check_unsteady"))
        return self._with_backend(minimal, best)

    def _with_backend(self, minimal: Minimal, best: str) -> Step[Outcome]:
        sides, scripts = self.sides, standalone.with_backends(best)
        if need := gather(*(sides.confirm(script, 1, [sides.bad]) for script in scripts.values())):
            return once(minimal, need)
        endings = {name: sides.fresh(sides.bad, script)[0] for name, script in scripts.items()}
        first = next((name for name, each in endings.items() if each.exit_code != 0), None)
        return Done(minimal.model_copy(update={"backend": first if first and endings[first].python else None}))

    def _contradicts(self, text: str, symptom: Symptom) -> bool:
        """Whether fresh processes have overturned the screening."""
        sides = self.sides
        wrong = [not symptom.shows_in(text, each) for each in sides.fresh(sides.bad, text)]
        return any(wrong) or any(each.exit_code != 0 for each in sides.fresh(sides.good, text))

    def _minimal(self, best: str) -> Minimal:
        script = standalone.formatted(best)
        return Minimal(script=script, test=standalone.as_tests(best)[-1], lines=(_lines(self.original), _lines(script)))


def _pytest_says(result: Result) -> str | None:
    """Of the one test. An exit status is not enough: the test may have ended pytest, or never been collected."""
    summary = re.search(r"(?m)^1 (passed|failed)(, \d+ warnings?)? in ", result.stdout)
    return summary[1] if summary else None


def _lines(script: str) -> int:
    return sum(bool(line.strip()) for line in script.splitlines())
