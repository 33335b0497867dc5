"""Calls a project's PEP 517 backend. Usage: build_wheel.py requires|wheel BUILD_SYSTEM_JSON OUTPUT_FOLDER"""

import functools
import importlib
import json
import os
import sys


def main(step: str, build_system: str, output: str) -> None:
    system = json.loads(build_system)
    sys.path[:1] = [os.path.abspath(path) for path in system.get("backend-path", [])]
    module, _, attributes = system["build-backend"].partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    if step == "wheel":
        backend.build_wheel(output)
    elif hasattr(backend, "get_requires_for_build_wheel"):
        for requirement in backend.get_requires_for_build_wheel():
            print("\nreprobot-requires:", requirement)


if __name__ == "__main__":
    main(*sys.argv[1:])
