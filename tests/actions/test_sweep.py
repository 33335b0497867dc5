import json

from tests.support.index import DOUBLES


def test_a_sweep_reads_with_the_token_runs_without_it_and_skips_what_it_has_seen(github, issue, gate, monkeypatch):
    github.open_issue(f"```python\n{DOUBLES}```", labels=["question"])
    prose = github.open_issue("It is slow.", labels=["bug"])
    github.issues[issue]["labels"].append("bug")
    monkeypatch.setenv("INPUT_SWEEP", "true")
    monkeypatch.setenv("INPUT_SWEEP_LABELS", "bug, ")

    def sweep():
        workflow = gate("schedule", {})
        asked = len(github.requests)
        workflow.step("run")
        assert len(github.requests) == asked and "approved" not in workflow.outputs
        return workflow.results, json.loads((workflow.results / "sweep.json").read_text())["findings"]

    results, findings = sweep()
    kinds = {each["source"]: each["verdict"]["kind"] for each in findings}
    assert kinds == {issue: "regression", prose: "inconclusive"}
    assert "Regression in lib 1.1" in (results / "sweep.html").read_text() and github.writes() == []
    assert sweep()[1] == findings


def test_a_sweep_that_runs_out_of_time_leaves_what_it_has(github, index, gate, monkeypatch):
    index.add_releases("lib", ".")
    github.open_issue("```python\nimport lib, time\ntime.sleep(500)\nassert lib\n```")
    monkeypatch.setenv("INPUT_SWEEP", "true")
    workflow = gate("schedule", {})
    monkeypatch.setenv("REPROBOT_MAX_HOURS", str(5 / 3600))
    workflow.step("run")
    assert json.loads((workflow.results / "sweep.json").read_text())["findings"] == []
