"""The real search on git histories that are drawn at random, against the outcome of every commit.

Usage: python -m benchmarks.drawn_histories [--first SEED] [--small]
tests/support/drawn.py says what is drawn, and what is simulated.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command_line
from tests.support.drawn import trials

HISTORIES = 500

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + (3 if arguments.small else HISTORIES))
    with tempfile.TemporaryDirectory() as folder:
        outcomes = trials(seeds, Path(folder))
    print("| Histories | The right commit | A range that holds it | Nothing named | Wrong |")
    print("|", len(seeds), *(f"| {len(each)}" for each in outcomes.values()), "|")
    sys.exit(f"Wrong, by seed: {outcomes['wrong']}" if outcomes["wrong"] else 0)
