"""Runs a script as `python script.py` would, and tells the runner how it ended and on which device.

Usage: repro_launch.py DEVICE [SCRIPT]. It imports as little as it can, since every probe pays for that.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List


def emit(event: "Dict[str, Any]") -> None:
    import json

    with open(os.environ["REPRO_EVENTS"], "a") as events:
        events.write(json.dumps(event) + "\n")


def describe(error: BaseException, script: str, source: bytes) -> "Dict[str, Any]":
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in frame.filename]
    own = [frame.lineno for frame in frames if frame.filename == script]
    line = own[-1] if own else None
    statement = source.splitlines()[line - 1].strip() if line else b""
    # A package's `__getattr__` only words the error for a name that the script got wrong.
    while frames and (frames[-1].name == "__getattr__" or frames[-1].filename.endswith("repro_cover.py")):
        frames.pop()
    file = frames[-1].filename if frames else script
    kind, message = type(error).__name__, str(error)
    if kind == "ProcessRaisedException":  # it only carries the traceback of a process that the script spawned
        ending = [line for line in message.rpartition('  File "')[2].splitlines()[1:] if line[:1].strip()]
        kind, _, message = "\n".join(ending).partition(": ")
    return {
        "event": "raised",
        "type": kind.rpartition(".")[2],
        "message": message[:2000],
        "line": line,
        "file": file,
        "in_checkout": file.startswith(os.environ.get("REPRO_CHECKOUT", "\0")),
        "importing": statement.startswith((b"import ", b"from ")),
    }


def imports() -> "Dict[str, List[str]]":
    """The modules' names, the files that were loaded, and those of them that have no bytecode."""
    modules = dict(sys.modules)
    # Through the instance's own dictionary: lazy modules import things when asked for an attribute.
    own = [object.__getattribute__(each, "__dict__") for each in modules.values() if isinstance(each, type(sys))]
    specs = [each["__spec__"] for each in own if each.get("__spec__") and each["__spec__"].has_location]
    loaded = {spec.origin for spec in specs}
    if os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps", errors="replace") as libraries:
            loaded.update(line.split(None, 5)[-1].strip() for line in libraries if "/site-packages/" in line)
    uncompiled = [spec.origin for spec in specs if spec.cached and not os.path.exists(spec.cached)]
    return {"modules": list(map(str, modules)), "loaded": list(loaded), "uncompiled": uncompiled}


def cover() -> "Callable[[], Dict[str, Any]]":
    import repro_cover

    seconds, *folders = os.environ.pop("REPRO_COVER").split(":")
    stop: Callable[[], Dict[str, Any]] = repro_cover.start(folders, float(seconds))
    return stop


def run(script: str) -> int:
    with open(script, "rb") as file:
        source = file.read()
    main = type(sys)("__main__")
    main.__file__ = script
    sys.modules["repro_launch"], sys.modules["__main__"] = sys.modules["__main__"], main
    sys.argv = [script, *filter(None, os.environ.pop("REPRO_ARGUMENTS", "").split("\n"))]
    sys.path[0] = os.path.dirname(script)
    if "REPRO_REFERENCES" in os.environ:
        import repro_references

        repro_references.start(script)
    stop_covering = None
    try:
        if "REPRO_STEPS" in os.environ:
            import repro_steps

            stop_covering = cover() if "REPRO_COVER" in os.environ else None
            repro_steps.run(source, script, main.__dict__)
        elif "REPRO_COVER" in os.environ:
            import repro_cover

            imports, rest = repro_cover.after_imports(source, script)
            exec(imports, main.__dict__)
            stop_covering = cover()
            exec(rest, main.__dict__)
        else:
            exec(compile(source, script, "exec"), main.__dict__)
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        emit(describe(leaving, script, source))
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        emit(describe(error, script, source))
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    finally:
        if stop_covering:
            emit({"event": "covered", "files": stop_covering()})
    return 0


def launch(device: str, script: str = "") -> int:
    if "REPRO_AFTER_IMPORT" in os.environ:
        import repro_hooks

        repro_hooks.follow_warm_up(os.environ.pop("REPRO_AFTER_IMPORT"))
    if "REPRO_WARM" in os.environ:
        import repro_warm

        repro_warm.serve(int(os.environ.pop("REPRO_WARM")))  # returns only in a fork
    if script and "REPRO_RANKS" in os.environ:
        import repro_ranks

        repro_ranks.spread(int(os.environ.pop("REPRO_RANKS")))  # returns only in a rank
    if script and "REPRO_SCREEN" in os.environ:
        import repro_screen

        repro_screen.Screen(script, run, emit).all()
        script = ""  # only its forks have used the device
    code = run(script) if script else 0
    emit(dict(imports(), event="end", exit=code))
    if device != "cpu":
        import repro_device

        emit(repro_device.verify(device, after_script=bool(script)))
    return code


if __name__ == "__main__":
    sys.exit(launch(*sys.argv[1:]))
