"""Posts and labels end at the newest verdict, whoever wrote before. Only the issue is shared between the hosts."""

import itertools
import json

import pytest

from bot.actions.memory import RecallingContext, RememberingPublisher
from bot.campaigns.sweep.posting import Posting
from bot.config import Config
from bot.github.context import GitHubContext, repository_of
from bot.github.inbox import Inbox
from bot.github.issues import REPOSITORY, Issues
from bot.github.publisher import Publisher
from bot.model.finding import Finding, Verdict
from bot.present.backlog import entry_of
from bot.store.database import Database
from bot.store.runs import SERVICE
from tests.support.github import TOKEN
from tests.support.index import DOUBLES

BROKEN = Verdict(kind="regression", last_good="1.0", first_bad="1.1", newest="1.1")
FIXED = Verdict(kind="fixed", last_good="1.0", first_bad="1.1", first_fixed="1.2", newest="1.2")
OWN_SCRIPT = "/repro\n```python\nimport lib\nassert lib.double(0) == 0\n```"
ACTIONS_BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Hosts:
    """Real handlers, stores and publishers. Only the search is left out: each run is given its verdict."""

    def __init__(self, github, folder):
        self.github, self.folder, self.config, self.count = github, folder, Config.from_environment(), itertools.count()
        self.number = github.open_issue(f"It triples.\n```python\n{DOUBLES}```", user={"login": "reporter"})
        self.service = GitHubContext(self.config, Database(folder / "service"))

    def command(self, verdict, text="/repro"):
        self.deliver(self.service, "issue_comment", self.github.comment_event(self.number, text))
        self.finish(self.service, verdict)

    def triage(self, verdict):
        self.deliver(self.service, "issues", self.github.issue_event(self.number, "opened", "reporter"))
        self.finish(self.service, verdict)

    def action(self, verdict, text="/repro"):
        context = RecallingContext(self.config, self.empty_store(), ACTIONS_BOT["login"])
        context.recall(repository_of(self.github.payload("")), self.number)
        self.deliver(context, "issue_comment", self.github.comment_event(self.number, text))
        self.finish(context, verdict)

    def sweep(self, verdict, context=None):
        context = context or self.service
        issues = Issues(context, REPOSITORY.fullmatch("acme/lib"))
        posting, task = Posting(issues), issues.task(issues.one(self.number), {})[0]
        finding = Finding(run_id=context.runs.create(task, "sweep"), verdict=verdict, package="lib")
        context.runs.save_finding(finding)
        posting.add(entry_of(self.number, "", None, finding))
        while posting.unsettled:
            posting.release()
            Publisher(context).work()
        return posting

    def sweep_elsewhere(self, verdict):
        return self.sweep(verdict, GitHubContext(self.config, self.empty_store()))

    def empty_store(self):
        return Database(self.folder / str(next(self.count)))

    def deliver(self, context, event, payload):
        inbox = Inbox(context)
        inbox.deliveries.add(str(next(self.count)), event, json.dumps(payload).encode())
        inbox.work()

    def finish(self, context, verdict, **fields):
        for run_id in context.runs.open_ids(SERVICE) if verdict else ():
            context.runs.save_finding(Finding(run_id=run_id, verdict=verdict, package="lib", **fields))
        in_actions, usual = isinstance(context, RecallingContext), self.github.poster
        self.github.poster = ACTIONS_BOT if in_actions else usual
        publisher = (RememberingPublisher if in_actions else Publisher)(context)
        while publisher.work():
            pass
        self.github.poster = usual

    @property
    def labels(self):
        return self.github.issues[self.number]["labels"]

    @property
    def answers(self):
        said = (body.partition("**")[2].split()[0] for body in self.github.bodies(self.number) if "**" in body)
        return [word.strip(".*") for word in said]


@pytest.fixture
def hosts(github, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROBOT_GITHUB_API_URL", github.address)
    monkeypatch.setenv("REPROBOT_GITHUB_TOKEN", TOKEN)
    github.files[".github/repro.yml"] = "package: lib\nauto_triage: opened\n"
    return Hosts(github, tmp_path)


WRITERS = ("command", "action", "sweep", "sweep_elsewhere")


@pytest.mark.parametrize("second", WRITERS)
@pytest.mark.parametrize("first", [*WRITERS, "triage"])
def test_broken_fixed_and_broken_again(hosts, first, second):
    hosts.labels.append("bug")
    third = "sweep" if first == "triage" else first
    for writer, verdict in ((first, BROKEN), (second, FIXED), (third, BROKEN)):
        getattr(hosts, writer)(verdict)
        assert hosts.labels == ["bug", f"repro: {verdict.kind}"]
    assert hosts.answers == ["Regression", "Fixed", "Regression"]


@pytest.mark.parametrize(
    ("first", "second"),
    [*itertools.product([*WRITERS, "triage"], ["sweep", "sweep_elsewhere"]), ("sweep_elsewhere", "triage")],
)
def test_what_nobody_asked_for_repeats_no_verdict(hosts, github, first, second):
    getattr(hosts, first)(BROKEN)
    written = len(github.writes())
    getattr(hosts, second)(BROKEN)
    assert (hosts.answers, len(github.writes())) == (["Regression"], written)


@pytest.mark.parametrize("text", [OWN_SCRIPT, "/repro devices=cuda"], ids=["script", "device"])
@pytest.mark.parametrize("writer", ["command", "action"])
def test_a_sweep_does_not_overrule_a_maintainer_who_ran_something_else(hosts, writer, text):
    getattr(hosts, writer)(BROKEN, text)
    hosts.sweep(FIXED)
    assert (hosts.answers, hosts.labels) == (["Regression"], ["repro: regression"])


def test_a_sweep_keeps_quiet_while_a_command_runs_and_about_what_was_retracted(hosts):
    hosts.action(None)
    hosts.sweep(FIXED)
    hosts.action(None, "/repro cancel")
    hosts.action(BROKEN)
    hosts.action(None, "/repro retract")
    hosts.sweep(BROKEN)
    assert (hosts.answers, hosts.labels) == (["Cancelled", "Retracted"], [])


def test_retracting_gives_the_label_back_to_another_hosts_verdict(hosts):
    hosts.sweep_elsewhere(BROKEN)
    hosts.command(FIXED, OWN_SCRIPT)
    hosts.command(None, "/repro retract")
    assert hosts.labels == ["repro: regression"]


def test_a_verdict_that_has_no_label_takes_the_old_one_off(hosts, github):
    hosts.command(BROKEN)
    github.files[".github/repro.yml"] += "labels: {fixed: null, regression: renamed}"
    hosts.command(FIXED)
    assert hosts.labels == []


def test_a_fix_that_fails_its_verification_loses_its_label(hosts, github, repository):
    github.files[".github/repro.yml"] += "verify_on_close: true"
    github.repo["clone_url"] = str(repository.path)
    hosts.command(FIXED)
    hosts.deliver(hosts.service, "issues", github.issue_event(hosts.number, "closed"))
    hosts.finish(hosts.service, BROKEN.model_copy(update={"newest": "main"}))
    assert hosts.labels == ["repro: regression"]


def test_a_host_that_labels_at_the_same_moment_leaves_one_label(hosts, github):
    def meanwhile(method, path):
        if method == "POST" and path.endswith("/labels"):
            github.fault = lambda *_: None
            hosts.action(FIXED)

    github.fault = meanwhile
    hosts.command(BROKEN)
    assert hosts.labels == ["repro: fixed"]


@pytest.mark.parametrize(("author", "posted"), [("stranger", 1), ("triager", 0)])
def test_a_strangers_copy_of_a_verdict_counts_for_nothing(hosts, github, author, posted):
    hosts.sweep_elsewhere(BROKEN)
    (copy,) = github.bodies(hosts.number)
    github.comments.clear()
    github.say(hosts.number, copy, author)
    assert hosts.sweep(BROKEN).posted == posted


def test_verdicts_that_are_no_news_do_not_slow_a_sweep(hosts, monkeypatch):
    monkeypatch.setattr("bot.campaigns.sweep.posting.POSTS_BY_SECONDS", {3600: 2})
    released = [len(hosts.sweep(verdict).released) for verdict in (BROKEN, BROKEN, BROKEN, FIXED)]
    assert released == [1, 0, 0, 1]


@pytest.mark.parametrize(("backend", "added"), [("inductor", {"module: inductor"}), ("eager", set())])
def test_a_stage_gets_the_label_that_the_settings_map_to_it(hosts, github, backend, added):
    github.files[".github/repro.yml"] += 'stage_labels: {inductor: "module: inductor"}\n'
    hosts.deliver(hosts.service, "issue_comment", github.comment_event(hosts.number, "/repro"))
    hosts.finish(hosts.service, BROKEN, stage={"backend": backend, "subsystem": "lowerings"})
    assert set(hosts.labels) == {"repro: regression", *added}
