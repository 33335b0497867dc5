import json
import textwrap

import pytest

from bot.reading.unnamed import read_unnamed
from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of, reprobot

CELL = {"cell_type": "code", "source": DOUBLES, "outputs": []}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DOUBLES.replace("\n", "\r\n"),
        f"# Wrong\n\nscript: see below\n```python\n{DOUBLES}```",
        f"package: lib\nscript: |\n{textwrap.indent(DOUBLES, '  ')}",
        json.dumps({"cells": [CELL], "nbformat": 4}),
    ],
)
def test_a_text_with_no_name_is_known_by_its_form(text):
    assert read_unnamed(text).fields["script"].strip() == DOUBLES.strip()


def test_the_source_may_come_on_standard_input(index):
    index.add_releases("lib", ".x")
    assert answer(finding_of("run", "-", "--versions", "1.0,1.1", input=DOUBLES)) == ("regression", "1.0", "1.1", None)


@pytest.mark.parametrize(
    ("arguments", "env", "code"),
    [
        (["run", "-"], {}, "no_script"),
        (["run", "absent.py"], {}, "bad_input"),
        (["run", "-", "--no-such-option"], {}, "usage"),
        (["list"], {"REPROBOT_HOME": "/dev/null/home"}, "disk"),
    ],
)
def test_with_json_a_refusal_is_json_too(arguments, env, code):
    done = reprobot(*arguments, "--json", input="It is broken.", env=env)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (2, code) and error["message"] in done.stderr
    assert not reprobot(*arguments, input="It is broken.", env=env).stdout


def test_init_writes_only_the_skill(tmp_path):
    reprobot("init", "--skill", "--folder", tmp_path / "new", check=True)
    (file,) = (each for each in (tmp_path / "new").rglob("*") if each.is_file())
    assert file.name == "SKILL.md" and file.read_text().startswith("---\nname: reprobot\n")
