import pytest

from bot.model.finding import Finding, Verdict
from bot.present.backlog import entry_of, unread
from bot.reasons import reason
from bot.web.sweep import sweep_page

FIRST_CELLS = "tbody tr:not([hidden]) td:first-child"


@pytest.mark.slow
def test_a_sweeps_page_sorts_by_number_and_filters_by_group_and_words(browser, tmp_path):
    fixed = Finding(run_id="a" * 24, package="lib", verdict=Verdict(kind="fixed", first_fixed="1.2", oldest="1.1"))
    findings = {100: fixed, 9: unread(reason("unread", problem="No script was found.")), 20: fixed}
    titles = {100: "Slow <b>sums</b>", 9: "Odd sums", 20: "A crash"}
    entries = [entry_of(number, titles[number], None, finding) for number, finding in findings.items()]
    (tmp_path / "page.html").write_text(sweep_page("acme/lib", entries))
    browser.visit((tmp_path / "page.html").as_uri())
    assert browser.texts(FIRST_CELLS) == ["#100 Slow <b>sums</b>", "#20 A crash", "#9 Odd sums"]
    browser.one("th button").click()
    assert [text.split()[0] for text in browser.texts(FIRST_CELLS)] == ["#9", "#20", "#100"]
    browser.one("[type=search]").send_keys("SUMS")
    browser.one("[value=fixed]").click()
    assert (browser.texts(FIRST_CELLS), browser.texts("#shown")) == (["#9 Odd sums"], ["1"])
