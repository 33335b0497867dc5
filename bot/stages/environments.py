"""Compares whole environments. They have no order, so each is set against the first that gives evidence."""

from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.finding import PRECEDENCE
from bot.model.need import Step, gather, once
from bot.model.target import Candidate
from bot.reasons import reason
from bot.stages.versions import search_versions, symptom_oracle
from bot.targets.environments import request
from bot.verdict.builder import kind_of
from bot.verdict.facts import BuildRange, DeviceResult


def compare_environments(evidence: Evidence, builds: BuildRange) -> Step[DeviceResult]:
    line = builds.candidates
    started = gather(*(request(evidence, candidate, 1, reason("asked_for")) for candidate in line))
    oracle = symptom_oracle(evidence, builds)
    usable = [candidate for candidate in line if oracle.usable(candidate.target)]
    if len(usable) < 2 or started:
        alone = search_versions(evidence, builds)
        objection = alone.value.objection if kind_of(alone.value) == "inconclusive" else reason("one_environment")
        return once(replace(alone.value, objection=objection), started or alone)
    steps = [_better_first(evidence, usable[0], other) for other in usable[1:]]
    pairs = [step.value for step in steps]
    lead = min(pairs, key=lambda pair: PRECEDENCE.index(kind_of(pair)))
    absent = [candidate.target.build for candidate in line if candidate not in usable]
    if absent and kind_of(lead) in ("not_reproduced", "always_fails"):
        lead = replace(lead, objection=reason("absent_environments", builds=absent))
    listed = tuple(bisection for pair in pairs for bisection in pair.listed)
    failing = frozenset(target for pair in pairs for target in pair.failing)
    return once(replace(lead, range=builds, listed=listed, failing=failing), *steps)


def _better_first(evidence: Evidence, one: Candidate, other: Candidate) -> Step[DeviceResult]:
    step = search_versions(evidence, BuildRange([one, other], (0, 1), ends_only=True))
    if kind_of(step.value) != "fixed":
        return step
    turned = search_versions(evidence, BuildRange([other, one], (0, 1), ends_only=True))
    return once(turned.value, step, turned)
