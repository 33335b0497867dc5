import json

import pytest

from bot.reading.drafts import read_reply
from bot.recipe.errors import BadInput

THREAD = "`f(1)` gives [1.5,  -2] and not \"ok\". True. It may raise ValueError: bad shape\nassert f(2) == 4\nof 'no room is left'"


def draft(script="f(1)", **fields):
    return read_reply(f"```json\n{json.dumps({'script': script, **fields})}\n```", THREAD, model="m", round=1)


@pytest.mark.parametrize(
    ("value", "script", "whose"),
    [
        ("[1.5, -2]", "f(1)", "report"),
        ("'ok'", "f(1)", "report"),
        ("5", "f(1)", "model"),
        ("[1.5, 2]", "f(1)", "model"),
        ("True", "f(2) == 4", "report"),
        ("True", "same = f(3) == 6\nsame", "model"),
        ("ok", "print('ok' if f(3) == 6 else 'not')", "model"),
        ("True", "np.allclose(f(3), 6)", "model"),
    ],
)
def test_an_expected_value_is_the_reports_only_if_it_stands_there(value, script, whose):
    assert draft(script, expected_value=value).expected_by == whose


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("builtins.ValueError: bad shape", ("ValueError", "bad shape")),
        ("ValueError: made up", ("ValueError", "")),
        ("OSError: no room is left", ("OSError", "no room is left")),
        ("KeyError: bad shape", None),
        ("it crashes", None),
    ],
)
def test_as_much_of_an_error_is_kept_as_the_report_has(said, kept):
    error = draft(actual_error=said).actual_error
    assert (error and (error.type, error.message)) == kept


@pytest.mark.parametrize(
    "script", ["raise ValueError('bad shape')", "import warnings\nwarnings.warn('x')", "import lib\nlib.__version__"]
)
def test_a_script_may_not_make_the_symptom_itself(script):
    with pytest.raises(BadInput, match="must not"):
        draft(script)


def test_only_well_known_packages_are_kept_and_copied_statements_are_noted():
    found = draft("x = 1\nassert f(2)==4", packages=["NumPy", "reqeusts", "numpy @ https://host/x.whl"])
    assert (found.packages, found.copied) == (("numpy",), ("assert f(2)==4",))
