"""The page as a person meets it."""

import io
import math

import pytest
from PIL import Image

from bot.model.finding import Observed, Shown
from bot.reasons import quoted
from bot.web.page import standalone
from tests.support import scenes
from tests.support.browser import DESKTOP, PHONE, Browser
from tests.support.loopback import eventually
from tests.support.scenes import BOUNDED, MEASURING, curves, moments, store
from tests.support.simulation import prints, raises

pytestmark = pytest.mark.slow

HOSTILE = "<img src=x onerror=alert(1)>$\\frac$"
# The texts of each chart that reach outside it, or over each other.
MISPLACED = """
return [...document.querySelectorAll('.chart > svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')];
  const boxes = texts.map(text => text.getBoundingClientRect());
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const outside = a => a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2 || a.bottom > frame.bottom + 2;
  return texts.filter((_, at) => outside(boxes[at]) || boxes.some((b, other) => other !== at && overlap(boxes[at], b)))
    .map(text => text.textContent);
})"""
# The colour of each curve of the first chart, with the height at which it ends.
CURVES = """
return [...document.querySelector('.curves > svg').querySelectorAll('path[clip-path]')]
  .filter(path => /--(pass|fail)/.test(path.getAttribute('style')))
  .map(path => [getComputedStyle(path).stroke, -path.getPointAtLength(path.getTotalLength()).y])"""
SELECT = "getSelection().selectAllChildren(document.querySelector(arguments[0]))"


@pytest.fixture
def show(browser, runs, site):
    def show(world, count=2, width=DESKTOP, **options):
        browser.visit(f"{site}/runs/{store(runs, moments(world, count, **MEASURING | options)[-1])}", width)

    yield show
    browser.get("about:blank")


def channels(colour):
    return [int(part) for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]


def contrast(*colours):
    """As WCAG defines it."""

    def luminance(colour):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (n / 255 for n in colour)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    dark, light = sorted(luminance(channels(colour)) for colour in colours)
    return light / dark


def test_the_metric_that_regressed_is_the_first_column_and_the_first_chart_and_none_is_missing(browser, show):
    show(scenes.fourth_metric)
    assert browser.texts("main > .table th")[2] == "val_accuracy"
    drawn = [title.split()[0] for title in browser.texts(".curves h3")]
    assert drawn == ["val_accuracy", "lr", "train_loss", "train_accuracy"]
    assert browser.texts(".curves li")[:3] == [
        "1.0: pass, ends at 0.914",
        "1.1: fail, ends at 0.497",
        "the same on 1.0 (pass) and 1.1 (fail), ends at 7.18e-05",
    ]


def test_large_values_are_whole_and_the_step_of_the_first_nan_is_marked(browser, show):
    show(scenes.large_values_and_nan)
    assert {"NaN at step 1,500", "12,000,000", "9,000,000"} <= set(browser.texts(".chart text"))
    (cross,), (tick,) = (
        browser.all(".lost"),
        [each for each in browser.all(".curves:first-child text") if each.text == "1,500"],
    )
    assert abs(cross.rect["x"] + cross.rect["width"] / 2 - tick.rect["x"] - tick.rect["width"] / 2) < 3
    assert browser.execute_script(MISPLACED) == []


def test_close_values_have_ticks_that_differ_and_the_bound_lies_between_the_right_two(browser, show):
    show(scenes.close_values, **BOUNDED)
    heights = {each.text: each.rect["y"] + each.rect["height"] / 2 for each in browser.all(".chart text")}
    assert heights["0.9994"] < browser.one(".chart g.bound").rect["y"] < heights["0.9992"]
    assert "fails if it ends below 0.9993" in browser.texts(".chart li")


@pytest.mark.parametrize("broken", [0, 1])
def test_a_failing_curve_is_orange_and_a_passing_one_blue_whichever_comes_first(browser, show, broken):
    show(lambda at, *_: curves(range(9), accuracy=lambda step: step * (1 if at == broken else 10)))
    (low, _), (high, _) = sorted(browser.execute_script(CURVES), key=lambda curve: curve[1])
    assert channels(low)[0] > channels(low)[2] + 100 and channels(high)[2] > channels(high)[0] + 100


def test_a_noisy_search_shows_each_run_with_the_step_and_a_build_leads_to_its_logs_and_back(browser, show, runs):
    show(scenes.noisy, 40)
    stops = browser.texts(".strip li")
    assert stops[stops.index("▸") - 1 :][:3] == ["✓ 1.22", "▸", "✗ 1.23"]
    probes = len(runs.records(runs.recent(1)[0].id))
    assert len(browser.all(".spread g[clip-path] > use")) == probes and browser.all(".spread .step")
    assert browser.execute_script(MISPLACED) == []
    browser.one("table strong").click()
    eventually(lambda: browser.one(".build:target a").is_displayed())
    assert browser.texts(".build:target > summary") == ["1.23 ❌ fail"]
    browser.one(".build:target a").click()
    assert browser.texts("main strong") == ["1.23: ▫️ ran"]
    browser.one("header a").click()
    assert browser.one(".build:target a").is_displayed()


def test_nothing_is_wider_than_a_phone_and_charts_can_be_read_on_one(browser, show):
    def world(at, probe, chance):
        level = 1.2e7 if at >= 2 and probe.device == "cuda" else 1e7
        return curves(range(0, 10**6, 10**5), **{"loss_" + "x" * 55: lambda _: chance.gauss(level, 1e4)})

    script = {"script": "import lib\n" + "long_name = " * 30 + "train()"}
    show(world, 4, PHONE, devices=["cpu", "cuda"], variants={"a variant with a very long name indeed": {}}, **script)
    browser.unfold()
    assert browser.execute_script("return [innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [
        PHONE,
        True,
    ]
    assert len(browser.all(".chart")) == 2 and browser.execute_script(MISPLACED) == []
    assert min(min(each.rect["height"], 2 * each.rect["width"]) for each in browser.all(".chart text")) >= 11


def test_in_the_dark_the_page_is_dark_and_curves_and_text_stand_out(runs, site):
    with Browser(dark=True) as browser:
        browser.visit(f"{site}/runs/{store(runs, moments(scenes.close_values, 2, **BOUNDED)[-1])}")
        paper = browser.one("body").value_of_css_property("background-color")
        inks = [each.value_of_css_property("fill") for each in browser.all(".chart text")]
        inks += [each.value_of_css_property("color") for each in browser.all("main p, table a, small")]
        inks += [colour for colour, _ in browser.execute_script(CURVES)]
    assert max(channels(paper)) < 40 and len(inks) > 15
    assert min(contrast(paper, ink) for ink in inks) >= 4.5


def test_a_run_in_progress_moves_on_to_its_verdict_and_the_reader_keeps_their_place(browser, runs, site):
    course = moments("." * 21 + "x" * 19, script="import lib\n" + "pass\n" * 80 + "assert lib.ok()", seconds=60)
    at = next(at for at, (evidence, _) in enumerate(course) if len(evidence.records) == 3)
    run_id = store(runs, course[at], in_hand=course[at + 1][0].records[-1:])
    browser.visit(f"{site}/runs/{run_id}")
    assert browser.texts("main > p > strong") == [
        "Provisional: a regression, in lib 1.39 at the latest.",
        "Running: searching the releases.",
    ]
    assert browser.texts("main > ul > li") == ["⏳ 1.29 cpu splits the 20 candidates"]
    browser.one("#recipe > summary").click()
    browser.execute_script(f"{SELECT}; document.querySelector('#recipe pre').scrollIntoView()", "#recipe code")
    place = "return [getSelection().toString(), Math.round(document.querySelector('#recipe pre').getBoundingClientRect().top)]"
    before = browser.execute_script(place)
    for moment, says in ((course[at + 2], "5 runs done"), (course[-1], "Regression in lib 1.21.")):
        store(runs, moment, run_id)
        eventually(lambda says=says: says in " ".join(browser.texts("main > p")[:2]))
        assert browser.one("#recipe code").is_displayed() and browser.execute_script(place) == before
    assert "assert lib.ok()" in before[0] and browser.title.startswith("Regression in lib 1.21")
    updated = browser.texts("main")[0].split()
    browser.refresh()
    assert browser.texts("main")[0].split() == updated


def test_selected_text_waits_to_be_updated_and_a_silent_service_is_noticed(browser, runs, site):
    course = moments(scenes.close_values, 2, **BOUNDED)
    run_id = store(runs, course[-3])
    browser.visit(f"{site}/runs/{run_id}")
    browser.execute_script(SELECT, "main strong")
    runs.database.execute("UPDATE runs SET token = 'unknown to the reader'")
    eventually(browser.one("#connection").is_displayed)
    runs.database.execute("UPDATE runs SET token = NULL")
    store(runs, course[-1], run_id)
    eventually(lambda: browser.title.startswith("Regression"))
    assert browser.execute_script("return getSelection().toString()").startswith("Provisional")
    browser.execute_script("getSelection().empty()")
    eventually(lambda: browser.texts("main strong")[0] == "Regression in lib 1.1.")
    assert not browser.one("#connection").is_displayed() and browser.execute_script(MISPLACED) == []


def test_the_script_can_be_copied(browser, show):
    script = "import lib\nif 1 < 2:\n\tassert lib.ok(), '&amp; é'\n"
    show(".x", script=script)
    browser.unfold()
    browser.one("#recipe .copy").click()
    eventually(lambda: browser.texts("#recipe .copy")[0] == "Copied")
    browser.execute_script("document.body.append(document.createElement('textarea'))")
    browser.one("textarea").send_keys("\ue009v")  # Ctrl-V
    assert browser.one("textarea").get_property("value") == script


def test_a_scripts_text_stays_text_in_tables_charts_and_logs(browser, show):
    def world(at, _, chance):
        drawn = curves(range(9), **{HOSTILE: lambda step: math.nan if at and step > 4 else chance.random()})
        return drawn | prints(f"<script>document.title = 'taken'</script>{HOSTILE}")

    show(world)
    assert browser.texts(".curves h3")[0].startswith(HOSTILE) and HOSTILE in browser.texts("th")
    assert not browser.all("img") and len(browser.all("script")) == 1
    browser.get(browser.one("#logs a").get_attribute("href"))
    assert HOSTILE in browser.texts("pre")[0] and not browser.all("img") and "taken" not in browser.title


def test_pictures_show_on_the_page_and_in_a_saved_one_which_needs_nothing_else(browser, runs, blobs, site, tmp_path):
    def picture(width):
        Image.new("RGB", (width, 10)).save(written := io.BytesIO(), "png")
        return blobs.put(written.getvalue())

    evidence, finding = moments(lambda at, *_: prints("drawn") | (raises() if at else {}), 2, task={"private": True})[
        -1
    ]
    shown = Shown(observed=[Observed(build=f"1.{at}", pictures=[picture(20 + at)]) for at in (0, 1)])
    run = runs.get(store(runs, (evidence, finding.model_copy(update={"shown": shown}))))
    (tmp_path / "run.html").write_text(standalone(runs, run.id, blobs))
    for address in (f"{site}/runs/{run.id}?token={run.token}", (tmp_path / "run.html").as_uri()):
        browser.visit(address)
        assert [each.get_property("naturalWidth") for each in browser.all(".pictures img")] == [20, 21]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    browser.one("table strong").click()
    eventually(browser.one(".build:target li summary").is_displayed)
    browser.one(".build:target li summary").click()
    assert browser.one(".build:target pre").text == "drawn"


def test_on_a_phone_every_column_is_in_sight_spaces_are_kept_and_copy_covers_no_code(browser, runs, site):
    options = MEASURING | {"script": "import lib, repro; " + "long_name = " * 9 + "train()"}
    evidence, finding = moments(scenes.fourth_metric, 2, devices=["cpu", "cuda"], **options)[-1]
    shown = Shown(reported="a    b", expected="a b", observed=[Observed(build="1.1", value=quoted("x" * 90))])
    browser.visit(f"{site}/runs/{store(runs, (evidence, finding.model_copy(update={'shown': shown})))}", PHONE)
    browser.unfold()
    cells = browser.execute_script("return [...document.querySelectorAll('td')].map(td => td.getBoundingClientRect())")
    assert len(cells) > 30 and max(cell["right"] for cell in cells) <= PHONE
    assert [each.get_property("innerText") for each in browser.all("td code")[:2]] == ["a    b", "a b"]
    button, code = browser.one("#recipe .copy").rect, browser.one("#recipe pre code").rect
    assert button["y"] + button["height"] <= code["y"]
