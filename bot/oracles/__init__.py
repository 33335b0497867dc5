"""What a result shows. Each kind of symptom has an oracle, in a file of its own."""

import functools
import importlib
import pkgutil
from collections.abc import Sequence

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.oracles.change import ChangeOracle
from bot.oracles.cost import CostOracle, LeakOracle
from bot.oracles.counted import CounterOracle, LogOracle
from bot.oracles.error import ErrorOracle
from bot.oracles.metric import MetricOracle
from bot.oracles.missing_error import MissingErrorOracle
from bot.oracles.oracle import Circumstances, Fit, Oracle
from bot.oracles.picture import PictureOracle
from bot.oracles.ran import RanOracle
from bot.oracles.reference import ReferenceOracle
from bot.oracles.tensor import TensorChangeOracle, TensorOracle
from bot.oracles.truth import TruthOracle
from bot.oracles.value import ValueOracle
from bot.oracles.verbatim import VerbatimOracle
from bot.oracles.warning import WarningOracle

# Of equal fits, the first is taken. An oracle that is not listed comes last.
BY_PRECEDENCE: list[type[Oracle]] = [
    ErrorOracle,
    ReferenceOracle,
    MissingErrorOracle,
    WarningOracle,
    LogOracle,
    CounterOracle,
    CostOracle,
    LeakOracle,
    VerbatimOracle,
    ValueOracle,
    TruthOracle,
    TensorOracle,
    MetricOracle,
    TensorChangeOracle,
    ChangeOracle,
    PictureOracle,
]


def best_oracle(evidence: Evidence, builds: Sequence[Candidate], circumstances: Circumstances | None = None) -> Oracle:
    """The symptom that best fits the claims, among all that these builds have shown."""
    ran = [candidate for candidate in builds if evidence.results(candidate.target)]
    base = RanOracle(evidence, ran, circumstances)
    # A change that nothing is said of does not overrule a check that passes.
    least = Fit.MENDED if evidence.recipe.claims.must_pass else Fit.UNCLAIMED_CHANGE
    found = [oracle for oracle in _find_all(base, ran) if oracle.fit >= least]
    return max(found, key=lambda oracle: oracle.fit, default=base)


def further_oracles(base: Oracle, ran: Sequence[Candidate]) -> list[Oracle]:
    """What else is worth a search where every build passes, in the order in which to try it."""
    return [oracle for oracle in _find_all(base, ran) if oracle.fit == Fit.UNSEEN]


def _find_all(base: Oracle, ran: Sequence[Candidate]) -> list[Oracle]:
    return [oracle for kind in _kinds() for oracle in kind.find(base, ran)] if ran else []


@functools.cache
def _kinds() -> list[type[Oracle]]:
    """Each class in this folder that has a `find` of its own."""
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    finding = [each for each in classes if issubclass(each, Oracle) and "find" in vars(each)]
    return list(dict.fromkeys([*BY_PRECEDENCE, *finding]))
