"""Real, fixed bugs that are told in prose alone. The replies are model-written, from the product's prompt only."""

import json
from pathlib import Path

import pytest

from tests.support.processes import answer, finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]
FOLDER = Path(__file__).with_name("prose")
DRAFTS = json.loads((FOLDER / "drafts.json").read_text())


@pytest.mark.parametrize("name", DRAFTS)
def test_the_draft_names_the_fixing_release(chat, name):
    package, versions, reply = DRAFTS[name].values()
    chat.replies.append(reply)
    finding = finding_of("run", FOLDER / name, "--package", package, "--versions", ",".join(versions))
    assert answer(finding) == ("fixed", None, None, versions[1])
