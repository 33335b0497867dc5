"""What a result shows. Each kind of symptom has an oracle, in a file of its own."""

from collections.abc import Sequence

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.oracles.change import ChangeOracle
from bot.oracles.cost import CostOracle
from bot.oracles.error import ErrorOracle
from bot.oracles.metric import MetricOracle
from bot.oracles.missing_error import MissingErrorOracle
from bot.oracles.oracle import Oracle
from bot.oracles.output import OutputOracle
from bot.oracles.picture import PictureOracle
from bot.oracles.statements import RanOracle
from bot.oracles.tensor import TensorChangeOracle, TensorOracle
from bot.oracles.value import ValueOracle
from bot.oracles.warning import WarningOracle

# Where the script fails on no build, these are tried in order. The first that finds something gives the verdict.
ORACLES: list[type[Oracle]] = [
    TensorOracle,
    MetricOracle,
    TensorChangeOracle,
    OutputOracle,
]
# For a report's code, all of these look for what the report claims. Of equal fits, the first is taken.
REPORT_ORACLES: list[type[Oracle]] = [
    ErrorOracle,
    MissingErrorOracle,
    WarningOracle,
    CostOracle,
    ValueOracle,
    ChangeOracle,
    PictureOracle,
]


def best_oracle(evidence: Evidence, candidates: Sequence[Candidate]) -> Oracle:
    """The symptom that best fits the report, among all that these builds have shown."""
    base = RanOracle(evidence)
    ran = [candidate for candidate in candidates if evidence.results(candidate.target)]
    found = [oracle for kind in REPORT_ORACLES for oracle in kind.find(base, ran)]
    return max(found, key=lambda oracle: oracle.fit, default=base)
