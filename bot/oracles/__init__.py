"""What a result shows. Each kind of symptom has an oracle, in a file of its own."""

from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Oracle
from bot.oracles.output import OutputOracle
from bot.oracles.tensor import TensorChangeOracle, TensorOracle

# Where the script fails on no build, these are tried in order. The first that finds something gives the verdict.
ORACLES: list[type[Oracle]] = [
    TensorOracle,
    MetricOracle,
    TensorChangeOracle,
    OutputOracle,
]
