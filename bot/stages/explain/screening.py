"""Tries many scripts on a good and a bad build, in warm processes, and tells which still show the symptom."""

import ast
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bot.libraries.profile import module_of
from bot.model.evidence import Evidence
from bot.model.need import Need, ProbeRequest, gather
from bot.model.target import Candidate, Override
from bot.oracles.failures import gist
from bot.reasons import reason
from bot.recipe import code
from bot.shrink.causes import UNKNOWN
from bot.shrink.checks import ASSERTION
from bot.shrink.trees import check_at, compared_in
from bot.targets.requirements import request
from runners.contract import Attempt, Raised, Result, Screened, Screening

BATCH = 40
BATCH_SECONDS = 2  # short, since each script that works makes all later ones smaller
SLOWER = 3  # times the original's run, before a script is taken to hang
BEARS_ON_IMPORTS = re.compile(
    r"environ|putenv|\bsys\.|warnings|import_module|patch|chdir|open\(|write|alarm|time|rusage|seed"
)
Ending = Result | Screened


@dataclass(frozen=True)
class Symptom:
    """How the self-checking script ended on the bad build. A smaller one must end in the same way."""

    error: str | None
    message: str
    inside_package: bool
    check: str | None  # the script's own statement that failed
    exactly: bool  # no good build tells a real failure from a cut too many, so messages and values must not move
    values: str = ""
    statement: str = UNKNOWN  # that failed, where that must not move either

    @classmethod
    def of(cls, script: str, ending: Ending, *, exactly: bool) -> "Symptom":
        raised = ending.raised
        if not raised:
            return cls(
                ending.signal or (f"exit {ending.exit_code}" if ending.exit_code else None), "", False, None, exactly
            )
        statement = check_at(script, raised.line) or UNKNOWN
        own = raised.type in ("AssertionError", "SystemExit") or re.search(r"(?m)^\s*raise\b", statement)
        check = statement if statement and own and not raised.inside_package else None
        message = re.sub(r"0x[0-9a-f]+", "", raised.message) if exactly else "" if check else gist(raised.message)
        values = ending.values if isinstance(ending, Screened) else ""
        return cls(raised.type, message, raised.inside_package, check, exactly, values, statement * exactly)

    def shows_in(self, script: str, ending: Ending) -> bool:
        own = Symptom.of(script, ending, exactly=self.exactly)
        return self == (own if isinstance(ending, Screened) else replace(own, values=self.values))

    def fails_the_test(self, raised: Raised | None) -> bool:
        """pytest rewords a test's own assertions, and in a test one stands for an exit."""
        if not raised:
            return False
        if raised.type == ASSERTION and not raised.inside_package:
            return self.error in (ASSERTION, "SystemExit") or str(self.error).startswith("exit")
        same_place = (raised.type, raised.inside_package) == (self.error, self.inside_package)
        return same_place and (bool(self.check) or gist(raised.message) == gist(self.message))


class Sides:
    def __init__(self, evidence: Evidence, good: Candidate | None, bad: Candidate) -> None:
        self.evidence, self.good, self.bad = evidence, good, bad
        self.each = [side for side in (bad, good) if side]
        self.batches = {side.target: self._batches(side) for side in self.each}
        self.endings = {
            target: {each.attempt.script: each for result in results if result for each in result.screened}
            for target, results in self.batches.items()
        }

    @property
    def results(self) -> list[Result | None]:
        return [result for results in self.batches.values() for result in results]

    def watched(self, symptom: Symptom) -> tuple[str, ...]:
        """What a check compares; and the package's own state, which a call may have changed unseen."""
        if not symptom.exactly or symptom.statement == UNKNOWN:
            return ()
        state = f"__import__('repro_state').of({module_of(self.evidence.recipe.package or '')!r})"
        return (state, *compared_in(symptom.check or ""))

    def on_bad(self, script: str) -> Screened | None:
        return self.endings[self.bad.target].get(script)

    def holds(self, script: str, symptom: Symptom) -> bool | None:
        """Whether it has the symptom on the bad build and passes on the good one. None until that is known."""
        bad, good = self.on_bad(script), self.good and self.endings[self.good.target].get(script)
        if (bad and not symptom.shows_in(script, bad)) or (good and good.exit_code != 0):
            return False
        return True if bad and (good or not self.good) else None

    def screen(self, attempts: Iterable[Attempt], watched: Sequence[str] = ()) -> Need[None] | None:
        """A round: the first attempts on both builds, shared out among all runners."""
        shares = 1 if self.evidence.recipe.measures_time else max(1, self.evidence.slots // len(self.each))
        chosen, probes = list(islice(attempts, BATCH * shares)), list[ProbeRequest]()
        last = max(each.target.override.batch if each.target.override else 0 for each in self.evidence.records)
        for side in self.each:
            lacking = [each for each in chosen if watched or each.script not in self.endings[side.target]]
            longest = max(self.evidence.results(each.target)[0].run_seconds for each in self.each)
            for share in filter(None, (lacking[at::shares] for at in range(shares))):
                screening = Screening(
                    attempts=tuple(share),
                    modules=tuple(modules_of(each.script) for each in share),
                    watched=tuple(watched),
                    seconds=BATCH_SECONDS,
                    timeout=min(self.evidence.recipe.timeout, SLOWER * longest + 10),
                )
                batch = self._like(side, share[0].script, last + len(probes) + 1)
                probes.append(ProbeRequest(batch, 1, reason("screens", count=len(share)), screening=screening))
        return Need(None, tuple(probes)) if probes else None

    def confirm(self, script: str, runs: int, sides: Sequence[Candidate] = ()) -> Need[None] | None:
        fresh = [self._like(side, script) for side in sides or self.each]
        return gather(*(request(self.evidence, each, runs, reason("confirms_smaller")) for each in fresh))

    def run_pytest(self, script: str) -> Need[None] | None:
        sides = [self._like(side, script) for side in self.each]
        lent = [replace(side, changes={**side.changes, "pytest": True}) for side in sides]
        return gather(*(request(self.evidence, each, 1, reason("confirms_test")) for each in lent))

    def fresh(self, side: Candidate | None, script: str) -> list[Result]:
        return self.evidence.results(self._like(side, script).target) if side else []

    def _like(self, side: Candidate, script: str, batch: int = 0) -> Candidate:
        """On exactly the packages of that side."""
        record = next(each for each in self.evidence.records_of(side.target) if each.result and each.result.python)
        override = (side.target.override or Override()).model_copy(update={"smaller": True, "batch": batch})
        target = replace(side.target, script=script, override=override)
        return replace(side, target=target, exact=record.locked, changes={"models": record.environment.models})

    def _batches(self, side: Candidate) -> list[Result | None]:
        def is_own(override: Override | None) -> bool:
            plain = override and override.model_copy(update={"smaller": False, "batch": 0})
            return bool(override and override.batch and plain == (side.target.override or Override()))

        place = replace(side.target, script=None, override=None)
        return [
            record.result
            for record in self.evidence.records
            if is_own(record.target.override) and replace(record.target, script=None, override=None) == place
        ]


def modules_of(script: str) -> tuple[str, ...]:
    """Those that it imports before anything that could bear on an import, such as setting a variable for one."""
    imports = []
    for statement in code.statements(script):
        match statement:
            case ast.Import(names):
                imports += [each.name for each in names]
            case ast.ImportFrom(str(module), names, 0):
                imports += [f"{module}.{each.name}".removesuffix(".*") for each in names]
            case _ if BEARS_ON_IMPORTS.search(ast.unparse(statement)):
                break
    paths = [name.split(".") for name in imports if name.partition(".")[0] not in sys.stdlib_module_names]
    return tuple(dict.fromkeys(".".join(path[: at + 1]) for path in paths for at in range(len(path))))
