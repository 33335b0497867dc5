"""Runs a test file under pytest, and ends in the exception that failed it."""

import os
import sys
from typing import Any, List

FILE = "test_regression.py"


class _Failures:
    def __init__(self) -> None:
        self.errors: List[BaseException] = []

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo:
            self.errors.append(call.excinfo.value)


def run(test: str) -> None:
    with open(FILE, "w", encoding="utf-8") as file:
        file.write(test)
    sys.path += os.environ["REPRO_PYTEST"].split(os.pathsep)  # last, so that no package of the build is replaced
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.argv = ["pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", ".", FILE]
    import pytest

    failures = _Failures()
    status = int(pytest.main(sys.argv[1:], plugins=[failures]))
    if failures.errors and isinstance(failures.errors[0], Exception):
        raise failures.errors[0]
    sys.exit(status)
