"""The whole life of a regression, through gunicorn, Redis, RQ, uv, bubblewrap and git."""

import requests

from tests.support.history import CODE
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import Service, reprobot


def walk_through_life(github, index, nightlies, repository, folder):
    commits = repository.commits("...xx")
    index.add_releases("lib", ".x")
    repository.git("tag", "v1.0", commits[0])
    repository.git("tag", "v1.1", commits[-1])
    nightlies.add("lib", "1.2.dev1", CODE["x"])
    github.repo["clone_url"] = str(repository.path)
    github.files[".github/repro.yml"] = f"auto_bisect: true\nnightly_index: {nightlies.url}"
    service = Service(github, folder, {"REPROBOT_WATCH_SECONDS": "0.5"})
    try:
        issue = github.open_issue(f"It triples.\n```python\n{DOUBLES}```")
        github.comment(issue, "/repro")
        eventually(lambda: github.issues[issue]["labels"] == ["repro: regression"])
        (verdict,) = github.bodies(issue)
        assert "Regression in lib 1.1" in verdict and f"commit/{commits[3]}" in verdict

        def check(base, mark, body):
            repository.git("checkout", "--detach", base)
            head = repository.commits(mark, "PullRequest")[0]
            pull = github.open_pull(base, head, body)
            repository.git("update-ref", f"refs/pull/{pull}/head", head)
            github.pull_event(pull, "labeled", label="repro")
            done = eventually(lambda: [run for run in github.checks(head) if run["status"] == "completed"])
            return head, (done[0]["conclusion"], done[0]["output"]["title"])

        fix, outcome = check(commits[-1], ".", f"Fixes #{issue}")
        assert outcome == ("success", "Fixes it")
        github.files[".github/repro/doubles.py"] = DOUBLES
        assert check(fix, "x", "A tidy-up")[1] == ("failure", "Breaks it")

        github.comment(issue, "/repro watch")
        eventually(lambda: len(github.bodies(issue)) == 2)
        nightlies.add("lib", "1.2.dev2", CODE["."])
        eventually(lambda: len(github.bodies(issue)) == 3)
        nightlies.add("lib", "1.2.dev3", CODE["."])
        metrics = f"{service.address}/metrics"
        eventually(lambda: 'reprobot_runs{outcome="not_reproduced"} 1.0' in requests.get(metrics, timeout=10).text)
        assert ["Fixed in lib nightly 1.2.dev2" in body for body in github.bodies(issue)] == [False, False, True]
        assert "reprobot_queue_wait_seconds_count" in requests.get(metrics, timeout=10).text

        address = f"{github.repo['html_url']}/issues/{issue}#issuecomment-{next(iter(github.comments))}"
        elsewhere = {"REPROBOT_HOME": str(folder / "empty"), "REPROBOT_GITHUB_API_URL": github.address}
        replay = reprobot("replay", address, "--yes", env=elsewhere, fresh=True)
        assert (replay.returncode, replay.stdout[:18]) == (0, "The replay agrees."), replay.stderr
        family = service.family()
    finally:
        status = service.stop()
    assert status == 0
    eventually(lambda: not any(process.is_running() and process.status() != "zombie" for process in family), 30)
    return service.log.read_text()
