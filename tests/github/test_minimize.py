import pytest

SCRIPT = "import json, lib\nprint(json.dumps([1, 2, 3]))\nassert lib.double(2) == 4\n"
SMALL = "import lib\n\nassert lib.double(2) == 4\n"


@pytest.mark.parametrize(("settings", "command"), [("", "/repro minimise"), ("auto_minimize: true", "/repro")])
def test_the_small_script_is_shown_and_serves_a_later_bisect(bot, github, index, settings, command):
    index.add_releases("lib", ".x")
    github.files[".github/repro.yml"] = settings
    issue = github.open_issue(f"```python\n{SCRIPT}```")
    for text in (command, "/repro bisect"):
        github.comment(issue, text)
        bot.settle()
    first = github.bodies(issue)[0]
    assert f"```python\n{SMALL}```" in first and "def test_regression" in first and "Superseded" not in first
    runs = bot.context.runs
    assert runs.task(runs.recent(1)[0].id).recipe.script == SMALL
