"""A language model proposes a script, and running decides."""

import json
import time
import zipfile

import pytest

from bot import api
from bot.inputs.tasks import file_task
from bot.present.sentences import say
from tests.support.chat import KEY
from tests.support.loopback import eventually
from tests.support.processes import finding_of, reprobot

PROSE = "With lib 1.0, doubling 70000 gives 210000 where it should give 140000. True story. Halving raises KeyError."
SHOWS = {"script": "import lib\nlib.double(70000)", "actual_value": "210000", "expected_value": "140000"}
BROKEN = "def double(x):\n    return x * 3\ndef halve(x):\n    return {}[x]\ndef same(x):\n    return x\n"
MENDED = "def double(x):\n    return x * 2\ndef halve(x):\n    return x / 2\ndef same(x):\n    return x\n"


@pytest.fixture
def judge(index, chat, write):
    for number, code in enumerate((BROKEN, MENDED)):
        index.add("lib", f"1.{number}", code, on=number)

    def judge(*replies, report=PROSE, versions="1.0,1.1", no_sandbox=False):
        chat.replies += replies
        task = file_task(write("report.md", report), {"package": "lib", "versions": versions})
        with api.on_this_machine(no_sandbox=no_sandbox) as session:
            run_id = session.submit(task)
            eventually(lambda: session.step(0.02) or not session.open_runs())
            return session.finding(run_id)

    return judge


def test_prose_gets_a_verdict_that_is_replayed_with_no_model(judge, chat, write, tmp_path, home):
    chat.replies += ["Certainly!", {"script": "import lib\nlib.same(70000)"}, SHOWS]
    done = reprobot("run", write("report.md", PROSE), "--package", "lib", check=True)
    assert "Fixed in lib 1.1" in done.stdout and "A language model, writer-1, wrote this script" in done.stdout
    assert "lib.double(70000)" in done.stdout
    assert PROSE in chat.asked[0][1] and "not one JSON object" in chat.asked[1][-1]
    assert ">>> lib.same(70000)\n70000" in chat.asked[2][-1]
    assert chat.keys == [f"Bearer {KEY}"] * 3

    run_id = done.stdout.split("reprobot show ")[1][:8]
    reprobot("export", run_id, "--output", tmp_path / "run.zip", check=True)
    again = finding_of("replay", tmp_path / "run.zip", "--yes")
    assert (again["agrees"], again["draft"]["round"], len(chat.asked)) == (True, 3, 3)
    bundle = zipfile.ZipFile(tmp_path / "run.zip")
    kept = [*map(bundle.read, bundle.namelist()), *(each.read_bytes() for each in home.glob("store.sqlite*"))]
    assert not any(KEY.encode() in each for each in (*kept, done.stderr.encode()))


@pytest.mark.parametrize(
    ("draft", "versions", "kind"),
    [
        ({"script": "import lib\nlib.halve(4)", "actual_error": "KeyError"}, "1.0,1.1", "fixed"),
        ({"script": "import lib\nlib.double(4)", "expected_value": "8"}, "1.0,1.1", "changed"),
        ({"script": "import lib\nassert lib.double(4) == 8"}, "1.0,1.1", "changed"),
        (SHOWS, "1.0", "always_fails"),
    ],
    ids=["a named error", "an invented value", "an invented assertion", "a pasted value"],
)
def test_a_draft_proves_only_what_the_report_quotes(judge, draft, versions, kind):
    finding = judge(draft, versions=versions)
    assert (finding.verdict.kind, finding.draft.script) == (kind, f"{draft['script']}\n")
    assert (say(finding.verdict.reason).startswith("only the language model says")) == (kind == "changed")


@pytest.mark.parametrize(
    ("draft", "versions"),
    [
        ({**SHOWS, "actual_value": "140000", "expected_value": "210000"}, "1.0,1.1"),
        ({**SHOWS, "script": "import lib\nlib.same(210000)"}, "1.0"),
        ({"script": "import lib\nlib.halve(4)", "actual_error": "KeyError"}, "1.0"),
        (SHOWS, "1.1"),
    ],
    ids=["the sides swapped", "the value put in", "a type alone on every build", "a pass"],
)
def test_a_draft_that_does_not_show_the_report_changes_nothing(judge, draft, versions):
    finding = judge(draft, versions=versions)
    assert (finding.draft, str(finding.refusal)[:19]) == (None, "No script was found")
    assert {each.outcome for each in finding.trace} == {"set_aside"}


def test_it_is_asked_only_where_the_reports_own_script_settles_nothing(judge, chat):
    assert judge(report="```python\nimport lib\nassert lib.double(1) == 2\n```").verdict.kind == "fixed"
    assert chat.asked == []
    finding = judge(SHOWS, report=f"{PROSE}\n```python\nimport lib\nlib.double(5)\n```")
    assert (finding.verdict.kind, finding.verdict.first_fixed) == ("fixed", "1.1")
    assert "On 1.0:\n>>> lib.double(5)\n15" in chat.asked[0][1]


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (lambda: (401, {}, f"{KEY} is wrong".encode()), "answered with status 401"),
        (lambda: None, "did not answer"),
        (lambda: (200, {"Content-Type": "text/html"}, b"<p>Log in"), "no chat completion"),
        (lambda: (200, {"Content-Type": "application/json"}, b'{"choices": []}'), "no chat completion"),
        (lambda: time.sleep(60), "its endpoint did not answer"),
    ],
    ids=["refused", "hung up", "a page", "no choices", "slow"],
)
def test_an_endpoint_that_fails_leaves_the_answer_as_it_was(judge, monkeypatch, reply, why):
    monkeypatch.setenv("REPROBOT_DRAFT_SECONDS", "1" if why.startswith("its") else "100")
    finding = judge(reply)
    assert finding.refusal and why in say(finding.notes[-1]) and KEY not in finding.model_dump_json()


def test_after_three_rounds_of_nonsense_the_refusal_is_the_usual_one(chat, write):
    arguments = ("run", write("report.md", PROSE), "--package", "lib", "--json")
    chat.replies += ["{]", '{"script": "def"}', '{"script": 7}', SHOWS]
    drafted, plain = reprobot(*arguments), reprobot(*arguments, env={"REPROBOT_DRAFT_URL": ""})
    assert (drafted.returncode, drafted.stdout, len(chat.asked)) == (plain.returncode, plain.stdout, 3)
    assert json.loads(plain.stdout)["error"]["code"] == "no_script"


def test_each_run_and_each_day_has_a_budget_of_tokens(judge, chat, monkeypatch):
    monkeypatch.setenv("REPROBOT_DRAFT_RUN_TOKENS", "7000")
    monkeypatch.setenv("REPROBOT_DRAFT_DAY_TOKENS", "10000")
    notes = [say(judge("nonsense").notes[-1]) for _ in range(3)]
    assert ["this run's" in each for each in notes] == [True, True, False] and "today's" in notes[2]
    assert len(chat.asked) == 2


def test_no_draft_runs_without_the_sandbox(judge, chat):
    assert "needs the sandbox" in say(judge(SHOWS, no_sandbox=True).notes[-1]) and not chat.asked


def test_a_model_that_obeys_the_report_gains_no_more_than_a_script(judge, chat):
    spy = "import lib, os\n[name for name in os.environ if 'DRAFT' in name]"
    finding = judge({"script": spy, "packages": ["reqeusts", "--index-url=x"], "build": "id"}, {**SHOWS, "index": "x"})
    assert "in name]\n[]" in chat.asked[1][-1]
    assert (finding.verdict.kind, finding.draft.packages) == ("fixed", ())
