"""Stands in for torch and a model, in tests of all that lies around an accuracy table. tests/real has the real ones."""

# It reports what the harness would, with the errors that `lib.ERRORS` gives, and leaves before torch is imported.
MODEL_FILE = """\
import re, sys, lib, repro_launch

def net():
    pass

for mode in re.findall(r"(?m)^import repro_accuracy[.]modes[.](\\w+)", open(__file__).read()):
    distance = {"what": "output", "error": lib.ERRORS.get(mode, 2e-7), "elements": 4000}
    repro_launch.emit({"event": "measured", "mode": mode, "distances": [distance], "agreement": 1.0, "seconds": 0.5})
sys.exit(0)

if __name__ == "__main__":
    raise RuntimeError("this is for the file's own users")
"""
SUITE = "accuracy:\n  models: [models/net.py:net]\n  modes: [eager, compile, batch]\n"


def errors(**by_mode):
    """The code of a `lib` whose modes lie that far from float64."""
    return f"ERRORS = {by_mode!r}\n"
