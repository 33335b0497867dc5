import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot import api
from bot.cli import COMMANDS
from bot.engine.tasks import make_task
from bot.reading.reader import Draft, assemble
from bot.recipe.errors import BadInput
from runners.settings import SettingError
from tests.support.index import DOUBLES
from tests.support.loopback import eventually


def task(package="lib"):
    return make_task(assemble(Draft({"script": DOUBLES, "package": package})))


def finish(session):
    eventually(lambda: session.step(0.02) or not session.open_runs())


def test_a_task_gets_its_finding_with_no_output_and_no_signal_handler(index, capfd):
    index.add_releases("lib", ".x")
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    def carry_out():
        with api.on_this_machine() as session:
            run_id = session.submit(task())
            assert (session.status(run_id).state, session.finding(run_id)) == ("open", None)
            finish(session)
            again = session.submit(task(), session.learned_by(run_id))
            index.close()
            finish(session)
            return session.finding(run_id), session.finding(again)

    with ThreadPoolExecutor(1) as other_thread:
        finding, from_its_results = other_thread.submit(carry_out).result()
    assert (finding.verdict.kind, finding.verdict.first_bad) == ("regression", "1.1")
    assert (from_its_results.verdict, len(from_its_results.trace)) == (finding.verdict, len(finding.trace))
    status = api.stored().status(finding.run_id[:8].upper())
    assert (status.state, status.finding) == ("done", finding)
    assert capfd.readouterr() == ("", "")
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


def test_another_session_can_cancel_a_run_and_closing_cancels_the_rest(index):
    index.hanging.add("hangs")
    with api.on_this_machine() as session:
        first, second = session.submit(task("hangs")), session.submit(task("hangs"))
        eventually(lambda: session.step(0.02) or index.hung)
        assert [api.stored().cancel(first) for _ in range(2)] == [True, False]
        assert session.open_runs() == [second]
    assert session.status(second).state == "cancelled" and not session.status(second).finding.done


def test_an_unknown_run_is_bad_input():
    with pytest.raises(BadInput, match="No run in this store"):
        api.stored().status("abcd")


def test_a_fleet_with_no_runner_is_given_up(redis, monkeypatch):
    monkeypatch.setenv("REPROBOT_REDIS_URL", redis.url)
    monkeypatch.setenv("REPROBOT_LEASE_SECONDS", "0.1")
    with pytest.raises(SettingError, match="No runner answers"), api.on_shared_runners() as session:
        eventually(session.step)


def loaded_by(*arguments):
    """The output of a command line, and the packages that it imports."""
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "bot", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_lists_every_command_and_loads_none():
    output, modules = loaded_by("--help")
    assert all(f"\n  {name:8}  {summary[:15]}" in output for name, (_, summary) in COMMANDS.items())
    assert "typer" in modules and "pydantic" not in modules


def test_the_run_command_loads_no_heavy_library():
    _, modules = loaded_by("run", "--help")
    assert "bot.engine.coordinator" in modules
    assert not modules & {"github", "flask", "jinja2", "numpy", "matplotlib", "requests", "redis"}
