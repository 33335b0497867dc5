"""Writes the bytecode of each file that standard input names.

Usage: compile_files.py STORE. That folder keeps bytecode by its source's hash, since versions share most files.
"""

import gc
import hashlib
import importlib.util
import marshal
import os
import struct
import sys
import zlib
from contextlib import suppress

FLAGS = bytes(4) if sys.hexversion >= 0x03070000 else b""  # PEP 552 added them to the header


def write(path: str, content: bytes) -> None:
    partial = f"{path}.{os.getpid()}"
    with open(partial, "xb") as file:
        file.write(content)
    os.replace(partial, path)


def code_of(source: bytes, path: str, store: str) -> bytes:
    """It may carry another copy's path, which an import corrects."""
    stored = os.path.join(store, hashlib.sha256(source).hexdigest())
    with suppress(FileNotFoundError, zlib.error), open(stored, "rb") as file:
        return zlib.decompress(file.read())  # its checksum tells of damage
    code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
    write(stored, zlib.compress(code, 0))
    return code


def compile_file(path: str, store: str) -> None:
    with open(path, "rb") as file:
        source, changed = file.read(), int(os.fstat(file.fileno()).st_mtime)
    header = importlib.util.MAGIC_NUMBER + FLAGS + struct.pack("<II", changed % 2**32, len(source))
    target = importlib.util.cache_from_source(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    write(target, header + code_of(source, path, store))


if __name__ == "__main__":
    gc.disable()
    for line in sys.stdin.buffer.read().splitlines():
        with suppress(Exception):  # the probe will meet the same error, and report it
            compile_file(line.decode(), sys.argv[1])
