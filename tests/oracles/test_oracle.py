from bot.oracles import ORACLES
from bot.oracles.oracle import Observation, Oracle
from bot.present.sentences import say
from bot.reasons import quoted
from tests.support.simulation import answer, simulate


class NoisyOracle(Oracle):
    """The example in docs/architecture.md."""

    @classmethod
    def find(cls, base, ran):
        return [cls(base.evidence, base)] if any(result.stderr for result in base.results(ran)) else []

    def observe(self, result):
        seen = self.base.observe(result)
        return Observation("fail", quoted(result.stderr)) if seen.outcome == "pass" and result.stderr else seen


def test_a_new_oracle_is_one_class_and_one_entry(monkeypatch):
    monkeypatch.setattr("bot.stages.locate.versions.ORACLES", [*ORACLES, NoisyOracle])
    finding = simulate(lambda position, *_: {"stderr": "chatter" * (position >= 17)}, 40)
    assert answer(finding) == ("regression", "1.16", "1.17", None)
    assert say(finding.symptom) == "chatter"
    assert finding.rows[-1].outcome == "fail"
