"""What is read with an issue, and that nothing counts which came after the command."""

import pytest

from tests.support.index import DOUBLES

FIRST = "import lib\nassert lib.double(0) == 0\n"


@pytest.fixture
def report(github, index):
    index.add_releases("lib", ".x")
    github.repo["html_url"] = f"{github.address}/acme/lib"
    return lambda body, **fields: github.open_issue(body, user={"login": "reporter"}, **fields)


def stored(bot):
    return "".join(bot.context.runs.task(run.id).model_dump_json() for run in bot.context.runs.recent(1))


def test_a_correction_by_the_reporter_gives_the_verdict(bot, github, report):
    issue = report(f"It triples.\n```python\n{FIRST}```")
    github.say(issue, f"Sorry, wrong script. This one shows it:\n```python\n{DOUBLES}```", by="reporter")
    github.comment(issue, "/repro")
    bot.settle()
    assert "Regression in lib 1.1" in github.bodies(issue)[-1] and "later comments" in github.bodies(issue)[-1]


def test_what_others_wrote_and_what_came_after_the_command_is_left_out(bot, github, report):
    issue = report(f"```python\n{FIRST}```")
    unapproved = "```python\nimport lib\nassert lib.unapproved()\n```"
    github.say(issue, unapproved, by="stranger")
    edited = github.say(issue, "Any news?", by="reporter")
    github.comment(issue, "/repro")
    edited |= {"body": unapproved, "updated_at": github.now()}
    github.say(issue, unapproved, by="reporter")
    bot.answer()
    assert "double(0)" in stored(bot) and "unapproved" not in stored(bot)
    assert "edited after the command" in github.bodies(issue)[-1]


def test_an_attached_script_runs_and_a_hidden_or_unreadable_one_does_not(bot, github, report):
    script, hidden = github.attach("bug.py", DOUBLES.encode()), github.attach("other.py", b"import unapproved")
    issue = report(f"<!-- {hidden} -->\nIt triples: [bug.py]({script}), {github.attach('notes.ipynb', b'{')}")
    github.comment(issue, "/repro")
    bot.settle()
    (body,) = github.bodies(issue)
    assert "Regression in lib 1.1" in body and "`notes.ipynb` was left out" in body
    assert "unapproved" not in stored(bot)


def test_a_gist_that_changes_after_the_command_does_not_run(bot, github, report):
    gist, _ = github.write_gist({"bug.py": FIRST})
    issue = report(f"See https://gist.github.com/reporter/{gist}")
    github.comment(issue, "/repro")
    _, revision = github.write_gist({"bug.py": DOUBLES}, gist)
    bot.answer()
    assert not stored(bot) and "changed after the command. No script" in github.bodies(issue)[0]
    github.comment(issue, "/repro")
    bot.answer()
    assert "double(2)" in stored(bot) and revision in github.bodies(issue)[1]


def test_the_title_is_read(bot, github, report):
    github.comment(report("See the title.", title="`lib.double(2)` gives 6"), "/repro package=lib")
    bot.answer()
    assert "lib.double(2)" in stored(bot)
