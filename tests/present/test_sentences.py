import json
from typing import get_args

from bot.model.finding import Finding
from bot.present.sentences import SENTENCES, published
from bot.reasons import Code
from tests.support.simulation import simulate


def test_every_code_has_its_sentence():
    assert set(SENTENCES) == set(get_args(Code))


def test_a_finding_is_stored_with_codes_and_published_with_words():
    finding = simulate("..-x")
    assert Finding.model_validate_json(finding.model_dump_json()) == finding
    assert json.loads(published(finding))["verdict"]["limits"] == [
        "No evidence from 1.2, at the boundary: unavailable."
    ]
