"""Requests through the whole service while its parts are killed and GitHub misbehaves. Seeded and bounded.

Usage: python -m benchmarks.faults [--requests 200] [--seed 0]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.support.faults import run
from tests.support.processes import put_programs_on_path

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    put_programs_on_path()
    for name in [name for name in os.environ if name.startswith("REPROBOT_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run(Path(scratch), arguments.requests, arguments.seed)
    print(json.dumps(outcome, indent=2))
    sys.exit(bool(outcome["wrong, missing or doubled"]))
