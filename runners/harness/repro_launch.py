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
    return {
        "event": "raised",
        "type": type(error).__name__,
        "message": str(error)[:2000],
        "line": line,
        "file": file,
        "in_checkout": file.startswith(os.environ.get("REPRO_CHECKOUT", "\0")),
        "importing": statement.startswith((b"import ", b"from ")),
    }


def uncompiled_modules() -> "List[str]":
    files = []
    for module in list(sys.modules.values()):
        # Through the instance's own dictionary: lazy modules import things when asked for an attribute.
        spec = object.__getattribute__(module, "__dict__").get("__spec__") if isinstance(module, type(sys)) else None
        if spec and spec.has_location and spec.cached and not os.path.exists(spec.cached):
            files.append(spec.origin)
    return files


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
    sys.argv = [script]
    sys.path[0] = os.path.dirname(script)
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
    if script and "REPRO_SCREEN" in os.environ:
        import repro_screen

        repro_screen.Screen(script, run, emit).all()
        script = ""  # only its forks have used the device
    code = run(script) if script else 0
    emit({"event": "end", "exit": code, "uncompiled": uncompiled_modules()})
    if device != "cpu":
        import repro_device

        emit(repro_device.verify(device, after_script=bool(script)))
    return code


if __name__ == "__main__":
    sys.exit(launch(*sys.argv[1:]))
