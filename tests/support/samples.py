"""How many cases a test draws."""

import os

WHOLE = "TESTS_DRAW_ALL"  # `--slow` sets it, before any test is imported


def sample(size):
    """With `--slow`, all of them. Otherwise the first quarter."""
    return size if os.environ.get(WHOLE) else max(2, size // 4)
