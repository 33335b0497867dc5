"""Compares whole environments. Each is set against the first that gives evidence."""

from dataclasses import replace

from bot.builds.releases.selection import version_of
from bot.model.evidence import Evidence
from bot.model.finding import PRECEDENCE
from bot.model.need import Step, gather, once
from bot.model.target import Candidate
from bot.reasons import reason
from bot.stages.locate.versions import search_versions, symptom_oracle
from bot.targets.requirements import request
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
    steps = [_compare(evidence, usable[0], other) for other in usable[1:]]
    pairs = [step.value for step in steps]
    lead = min(pairs, key=lambda pair: PRECEDENCE.index(kind_of(pair)))
    absent = [candidate.target.build for candidate in line if candidate not in usable]
    if absent and kind_of(lead) in ("not_reproduced", "always_fails"):
        lead = replace(lead, objection=reason("absent_environments", builds=absent))
    listed = tuple(bisection for pair in pairs for bisection in pair.listed)
    failing = frozenset(target for pair in pairs for target in pair.failing)
    return once(replace(lead, range=builds, listed=listed, failing=failing), *steps)


def _compare(evidence: Evidence, one: Candidate, other: Candidate) -> Step[DeviceResult]:
    """The older build first. With no order between them, the better one is the good one."""
    if ordered := _by_age(one, other):
        return search_versions(evidence, BuildRange(ordered, (0, 1), ends_only=True))
    step = search_versions(evidence, BuildRange([one, other], (0, 1), ends_only=True))
    if kind_of(step.value) != "fixed":
        return step
    turned = search_versions(evidence, BuildRange([other, one], (0, 1), ends_only=True))
    return once(turned.value, step, turned)


def _by_age(one: Candidate, other: Candidate) -> list[Candidate] | None:
    versions = [version_of((each.named and each.named.commit) or each.build.label) for each in (one, other)]
    if versions[0] and versions[1]:
        return None if versions[0] == versions[1] else [one, other] if versions[0] < versions[1] else [other, one]
    if {one.build.kind, other.build.kind} - {"commit"} and all(each.build.date for each in (one, other)):
        return sorted((one, other), key=lambda each: (str(each.build.date)[:10], each.build.kind == "commit"))
    days = [str(each.build.date)[:10] for each in (one, other) if each.build.date]
    return sorted((one, other), key=lambda each: str(each.build.date)) if len(set(days)) == 2 else None
