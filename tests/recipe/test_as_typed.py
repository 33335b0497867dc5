"""Recipes, settings and commands as people type them, and as nobody would."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.reading.command import command_line, looks_like_command, may_hold_command, parse_command
from bot.recipe.errors import MAX_MESSAGE_CHARS, BadInput, validate
from bot.recipe.model import Fields
from bot.recipe.settings import Settings
from bot.recipe.yaml_text import load_mapping
from runners.instruments.metrics import find_all
from tests.support.samples import sample

SCRIPT = "import lib  # the package\nif lib:\n    fails_with: int = 0,9  #12\nassert lib.double(2) == 4\n"
INDENTED = "".join(f"  {line}\n" for line in SCRIPT.splitlines())


def read(text):
    return validate(Settings, load_mapping(text))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        *((f"script:{header}\n{INDENTED}", {"script": SCRIPT}) for header in (" |", " >", "", "\t|", " > # the bug")),
        ("script: |\n\xa0\xa0import lib\n", {"script": "import lib\n"}),
        ("command: >\n  make\n  test\n", {"command": "make test\n"}),
        ("```yaml\npackage: lib\n```\n", {"package": "lib"}),
        *((f"reported: {day}", {"reported": "2021-11-09"}) for day in ("9 Nov 2021", "November 9, 2021")),
        ("Package: lib", {"package": "lib"}),
        *((f"package{gap}lib\t\n\t\n", {"package": "lib"}) for gap in (":\t", ":\xa0", ":", " : ")),
        ("index:\n  https://host/simple", {"index": "https://host/simple"}),
        ("fails-with: x", {"fails_with": "x"}),
        ("fails_with: “got 6”", {"fails_with": "got 6"}),
        ("fails_with: '“got 6”'", {"fails_with": "“got 6”"}),
        ("fails_with: ‘x’ was not declared", {"fails_with": "‘x’ was not declared"}),
        ("fails_with: issue #12 broke", {"fails_with": "issue #12 broke"}),
        ("fails_with: issue #12 broke  # since May", {"fails_with": "issue #12 broke"}),
        ("fails_with: got 6 # not 4", {"fails_with": "got 6"}),
        ("fails_with: 'got # 6' # not 4", {"fails_with": "got # 6"}),
        ("fails_with: ValueError: min: 0,9", {"fails_with": "ValueError: min: 0,9"}),
        ("fails_with: 'int' object has no 'x'", {"fails_with": "'int' object has no 'x'"}),
        ("fails_with: [0-9]+x[a-z]", {"fails_with": "[0-9]+x[a-z]"}),
        ("metrics:\n  Acc: {Pattern: ‘a=(.+)’, min: 0,9}", {"metrics": {"Acc": {"pattern": "a=(.+)", "min": 0.9}}}),
        ("metrics:\n  a-b:\n    max: 0,125", {"metrics": {"a-b": {"max": 0.125}}}),
        ("metrics: {a: {higher-is-better: Yes}}", {"metrics": {"a": {"higher_is_better": True}}}),
        (
            "variants: {As-Is, B: {Env: {Mixed_Case: 1}}}",
            {"variants": {"As-Is": {}, "B": {"env": {"Mixed_Case": "1"}}}},
        ),
        ("versions: >=1.4", {"versions": [">=1.4"]}),
        ("versions: >2 # new ones", {"versions": [">2"]}),
        ("versions: [<2, >=1.4, !=1.5]", {"versions": ["<2", ">=1.4", "!=1.5"]}),
        ("versions:\n  - >=1.4\n  - nightly", {"versions": [">=1.4", "nightly"]}),
        ("versions: [“1.10”, “1.11”]", {"versions": ["1.10", "1.11"]}),
        *((f"versions: 1.4{to}1.10", {"versions": [">=1.4", "<=1.10"]}) for to in ("..", " to ", "-", " – ")),
        ("versions: 1.4..latest", {"versions": [">=1.4"]}),
        ("min_role: Write", {"min_role": "write"}),
        ("labels: {Always-Fails: broken}", {"labels": {"always_fails": "broken"}}),
    ],
)
def test_typed_yaml_reads_like_clean_yaml(typed, clean):
    assert read(typed) == Settings.model_validate(clean)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("metrics: {a: {min: 1,000}}", "Write 1000 or 1.000"),
        ("metrics: {a: {pattern: a,b}}", "holds a comma in quotes"),
        ("fails_with: [one, other]", "`fails_with`"),
        ("package: a\nPackage: b", "twice"),
        ('package: "\\UFFFFFFFF"', "not valid YAML"),
        (f"a: &a {'x' * 30_000}\nrequires: [{'*a, ' * 7000}]", "characters, aliases expanded"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_or_too_large_is_named(typed, message):
    with pytest.raises(BadInput, match=message):
        read(typed)


def test_a_pasted_message_matches_as_plain_text():
    assert find_all("shape (3, 4) is bad", "AssertionError: shape (3, 4) is bad")
    assert find_all("got\xa0[0-9]", "got 6")
    assert not find_all("shape (3, 4) is bad", "AssertionError: shape (3, 5) is bad")


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("fails_with=[0-9]+x[a-z]", {"fails_with": "[0-9]+x[a-z]"}),
        ("requires=jax[cpu]", {"requires": "jax[cpu]"}),
        ("requires=[jax[cpu], numpy] versions=['1.0', '1.1']", {"requires": "jax[cpu], numpy", "versions": "1.0, 1.1"}),
        ("Package=lib\tfails-with=x", {"package": "lib", "fails_with": "x"}),
        ("bisect 2.1.3 2.1.4", {"good": "2.1.3", "bad": "2.1.4"}),
        ("bisect V2.1..main please", {"good": "V2.1", "bad": "main"}),
        ("bisect from 2.1.3 to 2.1.4.", {"good": "2.1.3", "bad": "2.1.4"}),
    ],
)
def test_a_typed_command(line, fields):
    assert parse_command(line).fields == fields


@pytest.mark.parametrize("line", ["bisect the regression", "bisect 2.1.3", "bisect good=1 2 3"])
def test_words_after_bisect_are_not_taken_for_ends(line):
    with pytest.raises(BadInput, match="two ends"):
        parse_command(line)


PIECES = st.sampled_from(
    [
        *(f"\n{name}: " for name in Settings.model_fields),
        *(" ", "\n", "\n  ", "\n  - ", "\t", "\xa0", "\r", "\0", "\x85", "\u2028", ": ", ", ", " #", "..", "=", "---"),
        *("&a ", "*a", "<<: ", "!!python/name:os.system ", "? ", "\\ud800", "\\U", "min", "pattern", "env", "lib"),
        *("1.4", "0,9", "1e999", "nan", "9" * 5000, "2021-13-45", "http://[", "{99999}", "bisect", "/repro", "```"),
        *"[]{}()'\"“”‘’|><!*\\@%`²",
    ]
)
NOISE = st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join)
VALUES = st.recursive(NOISE, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NOISE, inner, max_size=3))


@settings(max_examples=sample(300))
@given(NOISE, st.sampled_from(sorted(Settings.model_fields)), VALUES)
def test_any_text_gives_settings_that_can_be_stored_or_a_short_message(noise, name, value):
    for text in (noise, f"{name}: {noise}", json.dumps({name: value})):
        try:
            stored = read(text).model_dump_json()
        except BadInput as error:
            assert len(str(error).encode()) > 0 and len(str(error)) <= MAX_MESSAGE_CHARS + 1
        else:
            assert Settings.model_validate_json(stored).model_dump_json() == stored


@settings(max_examples=sample(200))
@given(NOISE, NOISE)
def test_any_comment_gives_fields_or_a_message_and_no_command_escapes_the_quick_look(before, after):
    comment = f"{before}\n/repro {after}"
    with suppress(BadInput):
        if (line := command_line(comment)) is not None:
            assert may_hold_command(comment)
            validate(Fields, parse_command(line).fields)
    assert looks_like_command(f"/repro {after}")


@settings(max_examples=sample(200))
@given(st.lists(PIECES.filter(lambda piece: len(piece) < 99), min_size=1, max_size=12).map("".join), st.booleans())
def test_yaml_that_a_program_wrote_is_left_as_it_is(text, flow):
    fields = {"script": f"x{text}", "fails_with": f"x{text}", "metrics": {"m": {"pattern": f"x{text}"}}}
    written = yaml.safe_dump(fields, default_flow_style=flow, width=40)
    assert load_mapping(written) == load_mapping(json.dumps(fields, indent=2)) == fields
