import json
from urllib.parse import urlencode

import pytest

from tests.support.github import signed


@pytest.fixture
def event(github):
    return json.dumps(github.comment_event(github.open_issue(), "/repro help")).encode()


def post(bot, body, **headers):
    return bot.web.post("/webhook", data=body, headers={**signed("issue_comment", body, "id"), **headers}).status_code


@pytest.mark.parametrize("signature", ["", "sha256=00", "sha256=é"])
def test_a_wrong_signature_stores_nothing(bot, event, signature):
    assert post(bot, event, **{"X-Hub-Signature-256": signature}) == 401
    assert not bot.inbox.deliveries.waiting()


def test_a_delivery_is_stored_once(bot, event):
    assert [post(bot, event), post(bot, event), bot.inbox.deliveries.waiting()] == [202, 200, 1]


def test_a_form_body_works_like_json(bot, github, event):
    assert (
        post(bot, urlencode({"payload": event}).encode(), **{"Content-Type": "application/x-www-form-urlencoded"})
        == 202
    )
    bot.settle()
    assert len(github.bodies(1)) == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b'{"action": "created"}', 400), (b"[" * 10**5, 400), (b" " * 27 * 10**6, 413)],
    ids=range(5),
)
def test_bad_bodies_are_refused(bot, body, status):
    assert post(bot, body) == status


def test_there_is_no_listing_of_runs(bot):
    assert {bot.web.get(path).status_code for path in ("/runs", "/runs/", "/runs/0")} == {404}
