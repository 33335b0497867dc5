import re

import pytest

from bot.model.finding import Finding, Verdict
from bot.present.backlog import entry_of, unread
from bot.reasons import reason
from bot.web import probes
from bot.web.sweep import sweep_page
from tests.support import scenes
from tests.support.browser import PHONE
from tests.support.loopback import eventually
from tests.support.scenes import BOUNDED, moments, store
from tests.support.simulation import prints, raises
from tests.web.test_page import words

FIRST_CELLS = "tbody:not([hidden]) > .report td:first-child"


def entries_of(runs, *finished):
    return [entry_of(at, "A bug", None, runs.finding(store(runs, moment))) for at, moment in enumerate(finished, 1)]


def test_the_page_holds_each_reports_evidence_with_links_that_stay_inside_it_and_no_token(runs, blobs):
    def world(at, probe, chance):
        return scenes.close_values(at) | prints(f"said on 1.{at}")

    moment = moments(world, 3, task={"private": True}, **BOUNDED)[-1]
    entries = entries_of(runs, moment, moment)
    page = sweep_page("acme/lib", entries, runs, blobs)
    _, *folds = page.split("<summary>Evidence</summary>")
    for fold in folds:
        assert all(part in words(fold) for part in ("1.1 ❌ fail", "train(lib)", "said on 1.1")) and "<svg" in fold
        assert set(re.findall(r'(?:href="|url\()#([^")]+)', fold)) <= set(re.findall(r' id="([^"]+)"', fold))
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(folds) == 2 and len(ids) == len(set(ids))
    assert not re.search(r'(href|src)="(?!#|data:)', page) and runs.get(entries[0].run_id).token not in page


def test_many_reports_share_the_room_for_logs_and_one_that_cannot_be_read_costs_only_its_fold(runs, blobs, monkeypatch):
    monkeypatch.setattr(probes, "SAVED_CHARS", 4000)
    log = blobs.put(b"~" * 90_000 + b"the end")
    entries = entries_of(runs, *moments(lambda *_: raises() | {"log": log}, 1)[-1:] * 11)
    runs.database.execute("UPDATE tasks SET task = '{}' WHERE run_id = ?", entries[0].run_id)
    _, *folds = sweep_page("acme/lib", entries, runs, blobs).split("<summary>Evidence</summary>")
    assert len(folds) == 10 and all("the end" in fold and fold.count("~") < 2000 for fold in folds)


@pytest.mark.slow
def test_a_sweeps_page_sorts_by_number_and_filters_by_group_and_words_also_after_back(browser, runs, blobs, tmp_path):
    fixed = Finding(run_id="a" * 24, package="lib", verdict=Verdict(kind="fixed", first_fixed="1.2", oldest="1.1"))
    findings = {100: fixed, 9: unread(reason("unread", problem="No script was found.")), 20: fixed}
    titles = {100: "Slow <b>sums</b>", 9: "Odd sums", 20: "A crash"}
    entries = [entry_of(number, titles[number], None, finding) for number, finding in findings.items()]
    (tmp_path / "page.html").write_text(sweep_page("acme/lib", entries, runs, blobs))
    browser.visit((tmp_path / "page.html").as_uri())
    assert browser.texts(FIRST_CELLS) == ["#100 Slow <b>sums</b>", "#20 A crash", "#9 Odd sums"]
    assert "▲▼" in browser.execute_script(
        "return getComputedStyle(document.querySelector('th button'), '::after').content"
    )
    browser.one("th button").click()
    assert [text.split()[0] for text in browser.texts(FIRST_CELLS)] == ["#9", "#20", "#100"]
    browser.one("[type=search]").send_keys("SUMS")
    browser.one("[value=fixed]").click()
    assert (browser.texts(FIRST_CELLS), browser.texts("#shown")) == (["#9 Odd sums"], ["1"])
    browser.execute_script("addEventListener('unload', () => {})")  # so that Back loads the page anew
    (tmp_path / "other.html").write_text("Another page")
    browser.get((tmp_path / "other.html").as_uri())
    browser.back()
    assert not browser.one("[value=fixed]").is_selected()
    eventually(lambda: browser.texts(FIRST_CELLS) == ["#9 Odd sums"], seconds=20)


@pytest.mark.slow
def test_on_a_phone_a_reports_finding_is_in_sight_and_its_builds_lead_to_its_own_logs(browser, runs, blobs, tmp_path):
    finished = [moments(lambda at, *_, said=said: prints(said) | (raises() if at else {}), 2)[-1] for said in "ab"]
    (tmp_path / "page.html").write_text(sweep_page("acme/lib", entries_of(runs, *finished), runs, blobs))
    browser.visit((tmp_path / "page.html").as_uri(), PHONE)
    browser.all(".evidence > td > details > summary")[1].click()
    browser.all(".evidence table strong")[1].click()
    eventually(browser.one(".build:target li summary").is_displayed)
    assert set(browser.texts(".build:target pre")) == {"b"}
    browser.unfold()
    assert max(cell.rect["x"] + cell.rect["width"] for cell in browser.all("td")) <= PHONE
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
