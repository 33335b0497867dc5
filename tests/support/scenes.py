"""Runs in the simulated world, moment by moment, for the tests of what people see."""

import math
from unittest import mock

from bot.engine.plan import plan
from runners.contract import Probe
from tests.support import simulation
from tests.support.simulation import measures

MEASURING = {"script": "import lib, repro\ntrain(lib)"}


def moments(world, count=None, **options):
    """The evidence and the finding each time that the run was planned. The last is its end."""
    seen = []

    def watched(evidence, run_id):
        planned = plan(evidence, run_id)
        seen.append((evidence, planned.finding))
        return planned

    with mock.patch.object(simulation, "plan", watched):
        simulation.simulate(world, count, **options)
    return seen


def store(runs, moment, run_id=None, *, in_hand=()):
    """As the coordinator would have left it. With `run_id`, that run moves on to this moment."""
    evidence, finding = moment
    run_id = run_id or runs.create(evidence.task, "service")
    known = runs.records(run_id)
    for number, record in enumerate(
        [*evidence.records, *(each.model_copy(update={"result": None}) for each in in_hand)]
    ):
        probe = Probe(id=f"{run_id[:8]}{number:08d}", run_id=run_id, environment=record.environment)
        if probe.id not in known:
            runs.add_probe(probe, record.model_copy(update={"result": None}))
        if record.result:
            runs.add_result(record.result.model_copy(update={"probe_id": probe.id}))
    runs.save_finding(finding.model_copy(update={"run_id": run_id}))
    return run_id


def curves(steps, **formulas):
    return {"metrics": {name: [(step, each(step)) for step in steps] for name, each in formulas.items()}}


def fourth_metric(at, *_):
    return curves(
        range(1, 26),
        lr=lambda step: 0.001 * 0.9**step,
        train_loss=lambda step: 2.3 * math.exp(-step / 8),
        train_accuracy=lambda step: 1 - math.exp(-step / 8),
        val_accuracy=lambda step: (0.5 if at else 0.92) * (1 - math.exp(-step / 5)),
    )


def large_values_and_nan(at, *_):
    return curves(
        range(100, 2600, 100),
        accuracy=lambda step: 0.9 + step / 1e5,
        tokens_per_second=lambda step: (9_100_000 if at else 12_500_000) + step * 10,
        loss=lambda step: math.nan if at and step >= 1500 else 2.3 * math.exp(-step / 800),
    )


def close_values(at, *_):
    return curves(range(25), accuracy=lambda step: 0.9986 + step * (0.00001 if at else 0.000033))


def noisy(at, _, chance):
    """Of 40 releases, those from 1.23 on lose a point."""
    return measures(accuracy=chance.gauss(91.0 if at < 23 else 90.0, 0.3))


BOUNDED = {**MEASURING, "metrics": {"accuracy": {"min": 0.9993}}}
