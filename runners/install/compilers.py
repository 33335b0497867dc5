"""Tells a build that failed to compile something from a runner that has nothing to compile with."""

import re
import shutil

from runners.install.installed import Installed

NO_CXX = re.compile(r"InvalidCxxCompiler|No working C\+\+ compiler|No such file or directory: '(?:g|c|clang)\+\+'")
NO_C = re.compile(r"Failed to find C compiler|No such file or directory: '(?:gcc|cc|clang)'")
NO_HEADERS = re.compile(r"Python\.h: No such file|'Python\.h' file not found")


def lacking(stderr: str, installed: Installed, path: str) -> str | None:
    """Only where the thing is really absent: otherwise the complaint is the build's own."""
    if NO_CXX.search(stderr) and not shutil.which("g++", path=path):
        return "this runner has no C++ compiler: install g++"
    if NO_C.search(stderr) and not shutil.which("gcc", path=path):
        return "this runner has no C compiler: install gcc"
    minor = ".".join(installed.python.split(".")[:2])
    headers = (file for folder in installed.folders for file in folder.glob(f"include/python{minor}*/Python.h"))
    if NO_HEADERS.search(stderr) and not any(headers):
        return f"this runner's Python {minor} has no Python.h: install its development package"
    return None
