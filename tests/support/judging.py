"""The stages and the real runner in one thread, with no store."""

from bot.engine.lookups.answers import Lookups
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.model.lookups import Offer, Runners
from runners.activity import Activity
from runners.runner import Runner
from runners.settings import RunnerSettings


def finding_for(task, *, steady=False):
    """A `steady` script does the same each time, so its first result stands for its repeats."""
    settings = RunnerSettings.from_environment()
    runner, lookups, records, answers = Runner(settings), Lookups(settings), [], {}
    while not (planned := plan(Evidence(task, records, answers), "run")).finding.done:
        for lookup in planned.lookups:
            answers[lookup.key] = Offer(offered=False) if isinstance(lookup, Runners) else lookups.answer(lookup, "")
        for each in planned.probes:
            earlier = (record.result for record in records if steady and record.target == each.record.target)
            result = next(earlier, None) or runner.run(each.probe(task, "run", str(len(records))), Activity())
            records = [*records, each.record.model_copy(update={"result": result})]
    return planned.finding
