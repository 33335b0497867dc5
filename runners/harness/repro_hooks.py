"""Acts when a module has been imported. It imports none itself, since the script may have something to set first."""

import functools
import importlib.machinery
import os
import sys
from typing import Any, Callable


class _AfterImport:
    def __init__(self, name: str, act: Callable[[], None]) -> None:
        self.name, self.act = name, act

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == self.name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                self.act()

            spec.loader.exec_module = execute_and_act
        return spec


def after_import(name: str, act: Callable[[], None]) -> None:
    if name in sys.modules:
        act()
    else:
        sys.meta_path.insert(0, _AfterImport(name, act))


def follow_warm_up(folder: str) -> None:
    """Each file that our warm-up has left there is named after a module, and tells it what need not be found out."""

    def run_in_module(name: str) -> None:
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            exec(file.read(), vars(sys.modules[name]))

    for name in os.listdir(folder):
        after_import(name, functools.partial(run_in_module, name))
