import html
import re
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml

from bot.builds.model import ChangedLine
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.model.finding import Observed, Shown
from bot.model.target import Override
from bot.reading.reader import assemble, read_text
from bot.reasons import reason
from bot.web import page, probes
from bot.web.page import standalone
from runners.contract import Attempt, Screened
from tests.support import scenes
from tests.support.processes import finding_of, reprobot
from tests.support.scenes import BOUNDED, MEASURING, moments, store
from tests.support.simulation import Repository, prints

BROWSER = {"Accept": "text/html,*/*;q=0.8"}
SCRIPT = """\
import lib, repro, sys
print('<script>document.title = "taken"</script>\\x1b[2J')
for step in range(10):
    repro.metric('<b>accuracy</b>', step * lib.double(1))
    sys.stderr.write('\\rtraining %d/10' % (step + 1))
print(file=sys.stderr)
print('.' * 7000)
assert lib.double(2) == 4, '<img src=x>'
"""


def words(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", "", markup)).split())


def test_a_real_runs_logs_say_which_failed_and_when_they_are_no_longer_whole(index, write, web, blobs, tmp_path):
    index.add_releases("lib", ".x")
    run_id = finding_of("run", write("bug.py", SCRIPT), "--package", "lib")["run_id"]
    shown = web.get(f"/runs/{run_id}").text
    assert "<strong>Regression in lib 1.1.</strong>" in shown and "training 1/10" not in shown
    assert not any(tag in shown for tag in ("<script>document", "<img", "<b>accuracy", "\x1b"))
    assert web.get(f"/runs/{run_id}/bundle").data.startswith(b"PK")
    address = "/runs/" + re.search(r'❌ fail: <a href="([^"]+)"', shown)[1]
    for log in (web.get(address), web.get(f"{address}?raw", headers=BROWSER)):
        assert log.mimetype == "text/plain" and "<script>" in log.text and "." * 7000 in log.text
        assert re.findall(r"training \d+/10", log.text) == ["training 10/10"]
    assert "no longer kept" not in web.get(address, headers=BROWSER).text

    assert reprobot("show", run_id[:8], "--html", tmp_path / "run.html").returncode == 0
    saved = (tmp_path / "run.html").read_text()
    assert "." * 7000 in saved and "<svg" in saved and not re.search(r'(href|src)="(?!#|data:)', saved)
    refused = reprobot("show", run_id, "--html", tmp_path / "absent" / "run.html")
    assert refused.returncode == 2 and "cannot be written" in refused.stderr

    for blob in blobs.folder.iterdir():
        blob.unlink()
    for log in (web.get(address, headers=BROWSER).text, web.get(address).text, reprobot("logs", run_id).stdout):
        assert "no longer kept" in log and "AssertionError" in log


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/", 200, "This is reprobot"),
        ("/runs", 404, "No such page"),
        ("/runs/{short}", 404, "reprobot show {short} --html"),
        ("/runs/" + "0" * 24, 404, "No such run."),
        ("/runs/<b>x", 404, "No such run."),
        ("/runs/{whole}/logs/0", 404, "nothing of that name in it"),
    ],
)
def test_the_front_page_and_wrong_addresses_say_what_this_is_and_what_to_do(runs, web, path, status, says):
    run_id = store(runs, moments(".x")[-1])
    ids = {"short": run_id[:8], "whole": run_id}
    answer = web.get(path.format(**ids))
    assert answer.status_code == status and says.format(**ids) in words(answer.text)
    assert "/repro" in answer.text and run_id not in answer.text and "<b>x" not in answer.text


def test_a_run_that_cannot_be_read_gets_a_page_that_says_so(runs, web):
    run_id = store(runs, moments(".x")[-1])
    runs.database.execute("UPDATE tasks SET task = '{}'")
    answer = web.get(f"/runs/{run_id}")
    assert answer.status_code == 500 and "finds the cause in its log" in answer.text


def test_a_private_run_looks_like_none_without_its_token_which_no_saved_page_holds(runs, web, blobs):
    run = runs.get(store(runs, moments(".x", task={"private": True})[-1]))
    assert web.get(f"/runs/{run.id}?token=wrong").text == web.get("/runs/" + "0" * 24).text
    assert web.get(f"/runs/{run.id}/?token={run.token}").location == f"../{run.id}?token={run.token}"
    assert run.token in web.get(f"/runs/{run.id}?token={run.token}").text
    assert run.token not in standalone(runs, run.id, blobs)


def test_the_recipe_is_whole_and_reads_back_as_the_one_that_ran(runs, web):
    fields = {
        "requires": ["numpy==1.26.4"],
        "variants": {"plain": {}, "é fused": {"env": {"FUSE": "1"}}},
        "metrics": {"loss": {"pattern": r"loss=(\S+)", "max": 0.5}},
        "python": "3.10",
        "build": "make\nmake install",
    }
    evidence, _ = moment = moments("--", **fields)[-1]
    shown = web.get(f"/runs/{store(runs, moment)}").text
    script, rest = map(html.unescape, re.findall(r"(?s)<pre[^>]*><code>(.*?)</code>", shown.split('id="recipe"')[1]))
    assert assemble(read_text("r.yaml", rest + yaml.dump({"script": script}))) == evidence.recipe
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", shown)


def test_only_a_runs_own_pictures_are_served_and_one_that_is_gone_says_so(runs, web, blobs, monkeypatch):
    kept, gone, others = blobs.put(b"\x89PNG kept"), "0" * 64, blobs.put(b"a log of another run")
    evidence, finding = moments(".x")[-1]
    shown = Shown(observed=[Observed(build="1.0", pictures=[kept]), Observed(build="1.1", pictures=[gone])])
    run_id = store(runs, (evidence, finding.model_copy(update={"shown": shown})))
    picture = web.get(f"/runs/{run_id}/pictures/{kept}")
    assert (picture.mimetype, picture.data) == ("image/png", b"\x89PNG kept")
    assert {web.get(f"/runs/{run_id}/pictures/{name}").status_code for name in (gone, others, "x")} == {404}
    assert "Drawn on 1.1 This picture is no longer kept." in words(web.get(f"/runs/{run_id}").text)
    monkeypatch.setattr(page, "SAVED_PICTURE_BYTES", 3)
    assert "Drawn on 1.0 It is too large for this file." in words(standalone(runs, run_id, blobs))


def test_a_saved_page_is_bounded_and_keeps_each_builds_first_log(runs, blobs, monkeypatch):
    monkeypatch.setattr(probes, "SAVED_CHARS", 140_000)
    world = lambda at, *_: {"log": blobs.put(b"x" * 900_000 + f"end of 1.{at}".encode()), "exit_code": int(at == 2)}  # noqa: E731
    saved = standalone(runs, store(runs, moments(world, 3)[-1]), blobs)
    assert len(saved) < 200_000 and all(f"end of 1.{at}" in saved for at in range(3))
    assert "characters left out" in saved and "no room for its log" in saved


@pytest.mark.parametrize(("state", "says"), [("open", "Queued."), ("cancelled", "Cancelled.")])
def test_a_run_that_never_started_has_a_page(runs, web, blobs, state, says):
    run_id = runs.create(moments(".")[0][0].task, "service")
    if state != "open":
        runs.close(run_id, state)
    for shown in (web.get(f"/runs/{run_id}").text, standalone(runs, run_id, blobs)):
        assert says in words(shown) and "/bundle" not in shown


def test_a_retracted_verdict_is_folded_away_with_its_charts(runs, web):
    run_id = store(runs, moments(scenes.close_values, 2, **BOUNDED)[-1])
    runs.close(run_id, "retracted")
    before, folded = web.get(f"/runs/{run_id}").text.split("What it said")
    assert "Regression" not in before and "Regression in lib 1.1" in folded and "0.9993" in folded


def test_a_finding_that_was_stored_with_no_searches_values_or_bounds_still_gets_its_charts(runs, web):
    evidence, finding = moments(scenes.close_values, 4, **BOUNDED)[-1]
    newer = {"searches": True, "bounds": True, "trace": {"__all__": {"metrics"}}}
    old = finding.model_dump(exclude=newer | {"rows": {"__all__": {"metrics": {"__all__": {"values"}}}}})
    shown = words(web.get(f"/runs/{store(runs, (evidence, type(finding).model_validate(old)))}").text)
    assert "✓ 1.0 ✗ 1.1" in shown and "fails if it ends below 0.9993" in shown and "by build" in shown


def test_every_link_within_the_page_leads_somewhere_and_only_web_addresses_lead_out(runs, web):
    moment = moments(scenes.noisy, 40, devices=["cpu", "tpu"], task={"web_url": "javascript:alert(1)"}, **MEASURING)[-1]
    evidence, finding = moment
    shown = web.get(f"/runs/{store(runs, (evidence, finding.model_copy(update={'compare_url': 'javascript:1'})))}").text
    ids = re.findall(r' id="([^"]+)"', shown)
    assert set(re.findall(r'href="#([^"]+)"', shown)) <= set(ids) and len(ids) == len(set(ids)) > 30
    assert "Compare the commits." in shown and "javascript:" not in shown


def test_the_plotting_library_is_loaded_only_for_a_chart(runs):
    plain = store(runs, moments(lambda at, *_: prints(str(at)), 2)[-1])
    drawn = store(runs, moments(scenes.close_values, 2, **BOUNDED)[-1])
    script = (
        "import sys, bot.cli, bot.cli.local, bot.service.serve, bot.web.app\nweb = bot.web.app.create_app().test_client()\n"
        "for run in sys.argv[1:]: print(web.get('/runs/' + run).status_code, 'matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, plain, drawn], capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["200", "False", "200", "True"]


def test_values_keep_their_spaces_and_backticks(runs, web):
    evidence, finding = moments(".x")[-1]
    shown = Shown(reported="`a`  <b>", expected=" a")
    markup = web.get(f"/runs/{store(runs, (evidence, finding.model_copy(update={'shown': shown})))}").text
    assert "<code>`a`  &lt;b&gt;</code>" in markup and "<code> a</code>" in markup


@pytest.mark.parametrize("from_a_report", [False, True])
def test_the_script_appears_once_under_a_heading_that_says_so(runs, web, from_a_report):
    evidence, finding = moments(".x", script="import lib\nassert lib.only_here()")[-1]
    finding = finding.model_copy(update={"script": evidence.recipe.script if from_a_report else None})
    shown = words(web.get(f"/runs/{store(runs, (evidence, finding))}").text)
    assert shown.count("only_here") == 1 and re.search("The script and its recipe ?Copyimport lib", shown)


def test_a_culprits_changed_lines_follow_their_sentence_and_the_strips_follow_them(runs, web):
    repository = Repository("..xxx", tags={"1.0": 0, "1.1": 4})
    evidence, finding = moments(".x", repository=repository, task={"mode": "bisect"})[-1]
    lines = (ChangedLine(file="lib.py", number=3, text="return 3", added=True),)
    finding = finding.model_copy(update={"culprit": finding.culprit.model_copy(update={"lines": lines})})
    shown = words(web.get(f"/runs/{store(runs, (evidence, finding))}").text)
    assert "lines that it changed. Copylib.py + 3 return 3 2 releases oldest first" in shown


def test_batches_of_smaller_scripts_share_one_heading_and_are_not_said_to_pass(runs, web):
    evidence, _ = moments(".x")[-1]
    broken = next(record for record in evidence.records if record.target.build == "1.1")
    screened = tuple(Screened(attempt=Attempt(script="pass"), exit_code=code) for code in (0, 1, 1))
    batches = [
        broken.model_copy(
            update={
                "target": replace(broken.target, override=Override(smaller=True, batch=number)),
                "purpose": reason("screens", count=number),
                "result": broken.result.model_copy(update={"exit_code": 0, "raised": None, "screened": screened}),
            }
        )
        for number in (1, 2)
    ]
    evidence = Evidence(evidence.task, [*evidence.records, *batches], evidence.answers)
    shown = words(web.get(f"/runs/{store(runs, (evidence, plan(evidence, 'r').finding))}").text)
    trace, logs = shown.split("How this was decided")[1].split("Logs (")
    assert trace.count("with smaller scripts") == logs.count("with smaller scripts") == 1
    assert "screened ×2" in trace and "screened: batch 2: 2 of 3 scripts failed" in logs
    assert "pass" not in logs.split("with smaller scripts")[1]
