import json

import pytest

from bot.engine.fleet.remote import RemoteFleet
from runners.cache.blobs import Blobs
from tests.support.history import CODE
from tests.support.index import DOUBLES
from tests.support.processes import Service, answer, reprobot


@pytest.fixture
def folder(tmp_path, index):
    index.add_releases("lib", ".x")
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / "triples.py").write_text(DOUBLES)
    return tmp_path / "reports"


def swept(folder, *options, **keywords):
    done = reprobot("sweep", folder, "--package", "lib", "--json", *options, **keywords)
    assert done.returncode == 0, done.stderr
    return {finding["source"]: finding for finding in json.loads(done.stdout)["findings"]}, done.stderr


def test_each_file_gets_an_entry_in_the_table_the_json_and_the_page(folder, tmp_path):
    (folder / "<b>prose.md").write_text("It is broken, somehow.")
    (folder / "latin.md").write_bytes("café".encode("latin-1"))
    (folder / "README.md").write_text("These are reports.")
    done = reprobot("sweep", folder, "--package", "lib", "--html", tmp_path / "page.html")
    assert "triples.py: Regression in lib 1.1" in done.stderr and "[3/3]" in done.stderr
    assert "3 reports: regression 1, needs a better script 2." in done.stdout
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;prose.md" in page and "Regression in lib 1.1" in page
    findings, _ = swept(folder)
    assert answer(findings["triples.py"]) == ("regression", "1.0", "1.1", None)
    assert "No script was found" in findings["<b>prose.md"]["verdict"]["reason"]
    assert "not UTF-8" in findings["latin.md"]["verdict"]["reason"]


def test_a_later_sweep_runs_only_what_a_new_release_or_an_edit_makes_necessary(folder, index):
    first = swept(folder)[0]["triples.py"]
    findings, said = swept(folder)
    assert findings["triples.py"]["run_id"] == first["run_id"] and "(unchanged)" in said
    index.add("lib", "1.2", CODE["."], on=2)
    second = swept(folder)[0]["triples.py"]
    assert answer(second) == ("fixed", "1.0", "1.1", "1.2")
    assert second["trace"][: len(first["trace"])] == first["trace"]
    (folder / "triples.py").write_text(DOUBLES.replace("== 4", "> 0"))
    assert answer(swept(folder)[0]["triples.py"])[0] == "not_reproduced"


@pytest.mark.slow
def test_results_on_main_last_until_it_moves(folder, repository):
    repository.commits("x")
    assert answer(swept(folder, "--repo", repository.path)[0]["triples.py"])[0] == "regression"
    assert "(unchanged)" in swept(folder, "--repo", repository.path)[1]
    repository.commits(".")
    assert answer(swept(folder, "--repo", repository.path)[0]["triples.py"]) == ("fixed", "1.0", "1.1", "main")


@pytest.mark.slow
def test_it_runs_on_a_fleet_that_no_other_coordinator_uses(folder, redis, worker, home, tmp_path):
    env = {"REPROBOT_REDIS_URL": redis.url}
    assert answer(swept(folder, env=env)[0]["triples.py"])[0] == "regression"
    assert list(tmp_path.glob("worker/cache/entries/env-*")) and not list(home.glob("cache/entries/env-*"))
    rival = RemoteFleet(redis.url, Blobs(tmp_path / "blobs"))
    rival.start(print)
    refused = reprobot("sweep", folder, "--package", "lib", "--versions", "1.1", env=env)
    rival.close()
    assert refused.returncode == 2 and "Another reprobot" in refused.stderr


@pytest.mark.slow
def test_a_running_service_does_the_work(folder, github, tmp_path):
    service = Service(github, tmp_path)
    try:
        finding = swept(folder)[0]["triples.py"]
    finally:
        service.stop()
    assert answer(finding)[0] == "regression" and finding["run_id"] in service.log.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--post"], "need a repository"),
        (["--versions", "newest"], "is not a version"),
        (["--html", "/proc/page.html"], "cannot be written"),
    ],
)
def test_a_slip_in_the_command_is_refused_before_anything_runs(folder, options, message):
    done = reprobot("sweep", folder, *options)
    assert done.returncode == 2 and message in done.stderr
