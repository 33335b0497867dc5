"""Requests through the whole service while its parts are killed and GitHub misbehaves. Seeded and bounded.

Usage: python -m benchmarks.faults [--small] [--requests 200] [--seed 0]
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command_line, forget_settings, prepare
from tests.support.faults import run

SMALL = {"count": 2, "rounds": 1, "seconds_between_faults": 0.5, "lease_seconds": 4}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    prepare()
    forget_settings()
    size = SMALL if arguments.small else {"count": arguments.requests}
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run(Path(scratch), seed=arguments.seed, **size)
    print(json.dumps(outcome, indent=2))
    sys.exit(bool(outcome["wrong, missing or doubled"]))
