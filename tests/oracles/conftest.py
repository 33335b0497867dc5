import pytest

from bot.engine.lookups.answers import Lookups
from bot.engine.plan import plan
from bot.engine.tasks import make_task
from bot.model.evidence import Evidence
from bot.model.lookups import Offer, Runners
from bot.reading.reader import assemble, read_text
from runners.activity import Activity
from runners.runner import Runner
from runners.settings import RunnerSettings


@pytest.fixture
def judge(index):
    """Runs a text with the real runner, on one release of `lib` for each source: 1.0, 1.1 and so on."""

    def judge(text, *sources, name="report.md", task=None, **files):
        for minor, source in enumerate(sources):
            module = {"module": "lib/__init__", "files": {f"lib/{n}.py": each for n, each in files.items()}}
            index.add("lib", f"1.{minor}", source, on=minor, **module)
        task = make_task(assemble(read_text(name, text), overrides={"package": "lib", "versions": ">=1"}), **task or {})
        settings = RunnerSettings.from_environment()
        runner, lookups, records, answers = Runner(settings), Lookups(settings), [], {}
        while not (planned := plan(Evidence(task, records, answers), "run")).finding.done:
            for lookup in planned.lookups:
                answers[lookup.key] = (
                    Offer(offered=False) if isinstance(lookup, Runners) else lookups.answer(lookup, "")
                )
            for each in planned.probes:
                result = runner.run(each.probe(task, "run", str(len(records))), Activity())
                records = [*records, each.record.model_copy(update={"result": result})]
        return planned.finding

    return judge
