import json

import pytest

from tests.support.github import SECRET
from tests.support.life import walk_through_life


@pytest.mark.slow
@pytest.mark.waits
def test_report_verdict_bisect_checks_watch_and_replay(github, index, undated_index, repository, tmp_path):
    log = walk_through_life(github, index, undated_index, repository, tmp_path)
    entries = [json.loads(line) for line in log.splitlines()]
    assert any(entry.get("run_id") and entry["message"] == "finished: regression" for entry in entries)
    assert not [entry for entry in entries if entry["level"] == "ERROR"]
    assert not any(secret in log for secret in (SECRET, *github.installation_tokens))
