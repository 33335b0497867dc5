import jsonschema
import pytest
import yaml

from bot.reading.command import command_line, parse_command
from bot.reading.reader import assemble, read_file, read_markdown, read_text
from bot.recipe.errors import BadInput
from bot.recipe.schema import json_schema
from tests.support.processes import ROOT


def recipe(text):
    return assemble(read_text("recipe.yaml", f"script: import lib\n{text}"))


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("python: 3.10", "python", "3.10"),
        ("python: py310", "python", "3.10"),
        ("versions: [1.10]", "versions", ("1.10",)),
        ("versions: [v2.1.0, 2.1.0+cu118, Nightly]", "versions", ("2.1.0", "2.1.0+cu118", "nightly")),
        ("versions: '>= 1.4, < 1.9'", "versions", (">=1.4", "<1.9")),
        ("versions: 2.1.x", "versions", ("==2.1.*",)),
        ("versions:", "versions", ()),
        ("devices: GPU, CPU, cuda", "devices", ("cuda", "cpu")),
        ("requires: numpy>=1,<2, pandas", "requires", ("numpy<2,>=1", "pandas")),
        ("timeout: 5 min", "timeout", 300),
    ],
)
def test_values_mean_what_they_say(text, field, value):
    assert getattr(recipe(text), field) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pakage: torch", "Did you mean `package`?"),
        ("requires: @numpy", "Put the value in quotes"),
        ("versions: nighty", "Did you mean `nightly`?"),
        ("devices: [cdua]", "Did you mean `cuda`?"),
        ("python: 2.7", "`python`"),
        ("reported: 03/04/2021", "year-month-day"),
        ("fails_with: '('", "not a regular expression"),
        ("fails_with: '(a{9999}){9999}'", "counted repeats"),
        ("metrics: {acc: {patern: x}}", "Did you mean `pattern`?"),
        ("timeout: 1\ntimeout: 2", "twice"),
        ("timeout: 999999", "`timeout`"),
        ("command: make", "not both"),
        ("variants:\n\ta: {}", "spaces, not tabs"),
        ("index: https://user:secret@host/simple", "password"),
        (
            "variants: {a: {}, b: {}, c: {}, d: {}, e: {}}\ndevices: cpu cuda tpu xla\nenvironments: {a: {}, b: {}}",
            "is 32",
        ),
        ("a: " + "[" * 5000 + "]" * 5000, "nested"),
        (
            "a: &a [x, x, x, x, x, x, x, x]\n"
            + "".join(f"{b}: &{b} [{f'*{a}, ' * 8}]\n" for a, b in zip("abcdef", "bcdefg", strict=True)),
            "aliases",
        ),
        ("a: &a [*a]", "nested"),
        ("# " + "x" * 300_000, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_recipe_names_the_field_or_the_cause(text, message):
    with pytest.raises(BadInput) as error:
        recipe(text)
    assert message in str(error.value)


def test_a_bad_value_comes_with_an_example():
    with pytest.raises(BadInput) as error:
        recipe("devices: [toaster]")
    assert error.value.example == "devices: [cpu, cuda]"


@pytest.mark.parametrize(
    "requirement",
    ["a @ https://host/a.whl", "https://host/a.whl", "./a", "-e .", "--index-url=x", "a-1-py3-none-any.whl"],
)
def test_a_requirement_cannot_be_an_address_a_path_or_an_option(requirement):
    with pytest.raises(BadInput, match="requires"):
        read_markdown(f"/repro\n```yaml\nrequires: ['{requirement}']\n```")


@pytest.mark.parametrize(
    "text",
    [
        "/repro repo=/etc",
        "/repro\n```yaml\nbuild: make\n```",
        "/repro index=https://host/simple",
        "/repro\n```yaml\ndata: {x: {folder: /etc}}\n```",
        "/repro\n```yaml\nenvironments: {a: {interpreter: /bin/sh}}\n```",
        "```yaml\nscript: x\nnightly_index: https://host\n```",
    ],
)
def test_a_comment_or_report_cannot_name_places_or_build_lines(text):
    with pytest.raises(BadInput, match="cannot be set in a comment"):
        read_markdown(text)


@pytest.mark.parametrize(
    "comment",
    [
        "> /repro",
        "`/repro`",
        "see /repro",
        "```\n/repro\n```",
        "    /repro",
        "<!--\n/repro\n-->",
        "/reproduce",
        "`a\n/repro\nb`",
        "> quoted\n/repro",
    ],
)
def test_these_are_no_command(comment):
    assert command_line(comment) is None


def test_a_command_takes_fields():
    command = parse_command(
        command_line("Thanks!\r\n\r\n/Repro bisect good=1.5.1 versions=>=1.4, <1.9 fails_with=“a b”\r\n")
    )
    assert (command.name, command.fields) == (
        "bisect",
        {"good": "1.5.1", "versions": ">=1.4, <1.9", "fails_with": "a b"},
    )


def test_a_mistyped_command_gets_a_suggestion():
    with pytest.raises(BadInput, match="Did you mean `bisect`"):
        parse_command("bisetc good=1 bad=2")


def test_a_file_that_is_not_utf8_says_so(tmp_path):
    (tmp_path / "recipe.yaml").write_text("script: x", encoding="utf-16")
    with pytest.raises(BadInput, match="not UTF-8"):
        read_file(tmp_path / "recipe.yaml")


@pytest.mark.parametrize("file", sorted((ROOT / "recipes").rglob("*.yaml")), ids=lambda file: file.name)
def test_shipped_recipes_are_valid_and_fit_the_schema(file):
    assert read_file(file).runs_something
    assemble(read_file(file))
    jsonschema.validate(yaml.safe_load(file.read_text()), json_schema("recipe"))


def test_the_schema_rejects_an_unknown_field():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"min_rol": "write"}, json_schema("settings"))


def test_a_script_copied_from_a_web_page_runs():
    assert assemble(read_text("bug.py", "if True:\n\xa0\xa0print(“a”)\n")).script == 'if True:\n  print("a")\n'
