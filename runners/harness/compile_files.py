"""Writes the bytecode of each file that standard input names."""

import gc
import py_compile
import sys
from contextlib import suppress

if __name__ == "__main__":
    gc.disable()
    for file in sys.stdin.buffer.read().splitlines():
        with suppress(Exception):  # the probe will meet the same error, and report it
            py_compile.compile(file.decode(), doraise=True)
