"""One small report for each way in which people show a bug, unedited, on real releases."""

import csv
from pathlib import Path

import pytest

from tests.support.processes import answer, finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]
KINDS = Path(__file__).with_name("kinds")
EXPECTED = list(csv.DictReader((KINDS / "expected.tsv").read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"].removesuffix(".md"))
def test_kind(row):
    finding = finding_of("run", KINDS / row["file"], "--package", row["package"], "--versions", row["versions"])
    kind, *builds = answer(finding)
    assert kind in row["kind"].split("|"), finding["verdict"]
    assert [build or "-" for build in builds] == [row["last_good"], row["first_bad"], row["first_fixed"]]
