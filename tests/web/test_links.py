"""From GitHub to the page, and from the page back."""

import re

from tests.github.conftest import bot, issue, start_bot  # noqa: F401
from tests.support.index import DOUBLES

SITE = "https://github.example/acme/lib"


def links_on(service, body):
    """Of the page that the comment links to."""
    page = service.web.get(re.search(r"\]\(http://bot(/runs/\w+)\)", body)[1])
    return set(re.findall(rf'href="{SITE}([^"]*)"', page.text))


def test_a_bisects_page_links_to_the_issue_the_comment_the_culprit_and_its_pull_request(bot, github, issue, repository):  # noqa: F811
    github.repo["clone_url"] = str(repository.path)
    good, culprit = repository.commits(".x")
    github.comment(issue, f"/repro bisect good={good} bad={culprit}")
    bot.settle()
    (body,) = github.bodies(issue)
    (comment,) = (number for number, each in github.comments.items() if each["body"] == body)
    threads = {f"/issues/{issue}", f"/issues/{issue}#issuecomment-{comment}", "/pull/101"}
    assert links_on(bot, body) == {*threads, f"/commit/{good}", f"/commit/{culprit}"}
    assert f"({SITE}/commit/{culprit})" in body and f"({SITE}/pull/101)" in body


def test_a_checks_page_links_to_the_pull_request_and_its_two_commits(bot, github, repository):  # noqa: F811
    github.repo["clone_url"] = str(repository.path)
    github.files[".github/repro/doubles.py"] = DOUBLES
    base, head = repository.commits(".x")
    number = github.open_pull(base, head)
    repository.git("update-ref", f"refs/pull/{number}/head", head)
    github.pull_event(number, "labeled", label="repro")
    bot.answer()
    (check,) = github.checks(head)
    assert links_on(bot, check["output"]["summary"]) == {f"/pull/{number}", f"/commit/{base}", f"/commit/{head}"}
