import pytest

from bot.recipe.errors import BadInput, validate
from bot.recipe.settings import Settings
from tests.support.index import DOUBLES

REPORT = f"It triples.\n```python\n{DOUBLES}```"


@pytest.fixture
def settings(github):
    return lambda text: github.files.update({".github/repro.yml": f"package: lib\n{text}"})


@pytest.fixture
def opened(github, index, settings):
    index.add_releases("lib", ".x")
    settings("auto_triage: opened")

    def opened(body=REPORT, by="stranger", deliver=True):
        number = github.open_issue(body, user={"login": by})
        if deliver:
            github.deliver("issues", github.issue_event(number, "opened", by))
        return number

    return opened


def tasks(bot):
    return [bot.context.runs.task(run.id) for run in reversed(bot.context.runs.recent(99))]


def test_nothing_starts_by_default(bot, github, opened, settings):
    settings("")
    number = opened()
    github.deliver("issues", github.issue_event(number, "labeled", label="opened"))
    github.deliver("issues", github.issue_event(number, "closed"))
    github.comment(number, "/repro", by="helper[bot]")
    bot.answer()
    assert (tasks(bot), github.writes()) == ([], [])


def test_an_opened_issue_gets_one_answer_and_no_progress(bot, github, opened):
    number = opened()
    github.deliver("issues", github.issue_event(number, "opened", "stranger"))
    bot.answer()
    assert len(tasks(bot)) == 1 and github.writes() == []
    bot.settle()
    (body,) = github.bodies(number)
    assert "Regression in lib 1.1" in body and "small budget" in body
    assert github.issues[number]["labels"] == ["repro: regression"]
    assert [method for method, *_ in github.writes()] == ["POST", "POST"]


@pytest.mark.parametrize(
    "body",
    [
        "It is slow.",
        "```python\nimport lib, absent\nassert absent.works\n```",
        f"{REPORT}\n```yaml\npackage: lib\nindex: https://host.invalid/simple\n```",
        f"{REPORT}\n/repro requires=misspelt-numpy",
        "```yaml\npackage: lib\ncommand: 'false'\n```",
    ],
    ids=["no script", "inconclusive", "a trusted field", "an unknown package", "a shell line"],
)
def test_without_an_answer_nothing_is_said(bot, github, opened, body):
    number = opened(body)
    bot.settle()
    assert github.writes() == [] and len(tasks(bot)) == ("absent" in body)
    github.comment(number, "/repro retract")
    bot.answer()
    assert "no verdict here" in github.bodies(number)[0]


def test_a_strangers_text_cannot_raise_its_budget(bot, github, opened, settings, repository):
    github.repo["clone_url"] = str(repository.path)
    settings("auto_triage: opened\nauto_bisect: true\ndevices: [cuda]\ntriage_budget: {probes: 9}")
    asks = "/repro package=other devices=tpu timeout=9999 repeats=100 versions=1.0,main"
    opened(f"{asks}\n\nRun `pip install misspelt-numpy scipy`.\n\n{REPORT}")
    bot.answer()
    (task,) = tasks(bot)
    recipe = task.recipe
    assert (recipe.package, recipe.devices, recipe.timeout, recipe.repeats) == ("lib", ("cpu",), 120, 1)
    assert (recipe.versions, recipe.hints.packages) == (("1.0",), ("scipy",))
    assert (task.max_probes, task.max_hours * 60, task.main_seconds, task.auto_bisect) == (9, 20, 0, False)
    settings("auto_triage: opened\ntriage_budget: {main: true}")
    opened()
    bot.answer()
    assert tasks(bot)[1].main_seconds > 0


def test_each_person_has_a_quota_in_any_order_of_deliveries(bot, github, opened):
    github.open_issue(user={"login": "stranger"}, created_at="2020-01-01T00:00:00Z")
    github.open_issue(user={"login": "stranger"}, pull_request={})
    numbers = [opened(deliver=False) for _ in range(5)]
    for number in reversed(numbers):
        github.deliver("issues", github.issue_event(number, "opened", "stranger"))
    other = opened(by="another")
    bot.answer()
    started = [bot.context.runs.issue(run.id).number for run in bot.context.runs.recent(99)]
    assert sorted(started) == [*numbers[:3], other]


def test_what_is_ours_or_a_bots_or_overtaken_starts_nothing(bot, github, opened):
    opened(f"<!-- reprobot 0123 -->\n{REPORT}")
    opened(by="scanner[bot]")
    closed, commanded, pull = opened(deliver=False), opened(deliver=False), github.open_pull("a", "b", REPORT)
    late = [github.issue_event(number, "opened", "stranger") for number in (closed, commanded, pull)]
    github.deliver("issues", github.issue_event(closed, "closed"))
    github.comment(commanded, "/repro")
    for payload in late:
        github.deliver("issues", payload)
    bot.answer()
    assert [run.sender for run in bot.context.runs.recent(99)] == ["maintainer"]


def test_a_command_or_closing_stops_a_run_that_nobody_asked_for(bot, github, opened):
    commanded, closed = opened(), opened()
    bot.answer()
    github.comment(commanded, "/repro")
    github.deliver("issues", github.issue_event(closed, "closed"))
    bot.settle()
    assert [run.state for run in bot.context.runs.recent(9) if run.sender == "stranger"] == ["cancelled"] * 2
    assert (len(github.bodies(commanded)), github.bodies(closed)) == (1, [])


def test_an_unapproved_script_is_never_built_on(bot, github, opened, repository):
    number = opened()
    bot.settle()
    github.repo["clone_url"] = str(repository.path)
    pull = github.open_pull("a" * 40, "b" * 40, f"Fixes #{number}")
    github.pull_event(pull, "labeled", label="repro")
    github.issues[number]["body"] = "Never mind."
    for command in ("/repro bisect", "/repro watch", "/repro rerun"):
        github.comment(number, command)
    bot.answer()
    assert len(tasks(bot)) == 1 and bot.context.watches.all() == []
    assert "nothing to run" in github.checks("b" * 40)[0]["output"]["summary"]


def test_a_later_command_takes_the_label_and_retracting_it_gives_it_back(bot, github, opened):
    number = opened()
    bot.settle()
    github.comment(number, "/repro\n```python\nimport lib\nassert lib.double(0) == 0\n```")
    bot.settle()
    assert "Superseded" in github.bodies(number)[0] and github.issues[number]["labels"] == ["repro: not reproduced"]
    for labels in (["repro: regression"], []):
        github.comment(number, "/repro retract")
        bot.settle()
        assert github.issues[number]["labels"] == labels


def test_a_label_approves_only_with_rights(bot, github, opened, settings):
    settings("auto_triage: Needs Repro")
    number = opened()
    github.deliver("issues", github.issue_event(number, "labeled", "stranger", "needs repro"))
    github.deliver("issues", github.issue_event(number, "labeled", "labeler[bot]", "needs repro"))
    github.deliver("issues", github.issue_event(number, "labeled", "triager", "bug"))
    bot.answer()
    assert (tasks(bot), github.writes()) == ([], [])
    payload = github.issue_event(number, "labeled", "triager", "needs repro")
    github.issues[number]["body"] = "```python\nimport lib\nassert 'edited since'\n```"
    for _ in range(2):
        github.deliver("issues", payload)
    bot.settle()
    (body,) = github.bodies(number)
    assert "Regression in lib 1.1" in body and "small budget" not in body
    github.comment(number, "/repro bisect")
    bot.answer()
    assert [task.recipe.script.strip() for task in tasks(bot)] == [DOUBLES.strip()] * 2


def test_only_named_bots_give_commands(bot, github, opened, settings):
    settings("allowed_bots: ['Helper[bot]']")
    number = opened()
    for login in ("other[bot]", "helper[bot]"):
        github.comment(number, "/repro", by=login)
    github.comment(number, "<!-- reprobot 0123 -->\n/repro", by="helper[bot]")
    github.comment(opened(), "/repro", by="helper")
    bot.answer()
    assert [run.sender for run in bot.context.runs.recent(9)] == ["helper[bot]"]
    assert len(github.bodies(number)) == 1


@pytest.mark.parametrize(
    ("mark", "opening", "label"),
    [
        (".", "The fix is verified.", "repro: fixed"),
        ("x", "Still fails on main,", "repro: regression"),
        ("!", "The fix could not be verified.", "repro: regression"),
    ],
)
def test_closing_runs_the_approved_script_on_main(bot, github, opened, settings, repository, mark, opening, label):
    settings("verify_on_close: true")
    github.repo["clone_url"] = str(repository.path)
    number = opened()
    github.comment(number, "/repro versions=1.0,1.1")
    bot.settle()
    repository.commits(mark)
    github.issues[number]["body"] = "```python\nimport lib\nassert 'edited since'\n```"
    payload = github.issue_event(number, "closed", "merge-queue[bot]")
    for _ in range(2):
        github.deliver("issues", payload)
    bot.settle()
    first, second = github.bodies(number)
    assert second.split("\n")[1].startswith(f"**{opening}**") and "Superseded" not in first
    assert github.issues[number]["labels"] == [label]


def test_closing_with_nothing_approved_is_quiet_and_small(bot, github, opened, settings, repository):
    settings("verify_on_close: true")
    github.repo["clone_url"] = str(repository.path)
    repository.commits(".")
    fixed, passes = opened(), opened("```python\nimport lib\nassert lib.double(0) == 0\n```")
    unplanned, own, reopened = opened(), opened(), opened()
    for number in (fixed, passes, reopened):
        github.deliver("issues", github.issue_event(number, "closed"))
    github.issues[reopened]["state"] = "open"
    github.deliver("issues", github.issue_event(unplanned, "closed", reason="not_planned"))
    github.deliver("issues", github.issue_event(own, "closed", "stranger"))
    bot.settle()
    assert [task.max_probes for task in tasks(bot)] == [40, 40]
    assert [comment["issue"] for comment in github.comments.values()] == [fixed]
    assert "The fix is verified." in github.bodies(fixed)[0]


@pytest.mark.parametrize(("typed", "meant"), [("Opened", "opened"), (False, None), ("off", None), ("bug", "bug")])
def test_auto_triage_as_typed(typed, meant):
    assert validate(Settings, {"auto_triage": typed}).auto_triage == meant


@pytest.mark.parametrize(("typed", "cause"), [(True, "name of a label"), ("Repro: Fixed", "label of a verdict")])
def test_auto_triage_that_cannot_be_meant(typed, cause):
    with pytest.raises(BadInput, match=cause):
        validate(Settings, {"auto_triage": typed})
