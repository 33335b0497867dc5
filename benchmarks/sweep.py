"""What a sweep costs.

Usage: python -m benchmarks.sweep [FOLDER | --small]
With a folder of reports: one by one against one sweep, each from empty caches. With none: simulated backlogs.
"""

import json
import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks import toys
from benchmarks.harness import command_line, forget_settings, prepare, timed
from bot.campaigns.sweep.issues import issues_of
from bot.github.issues import REPOSITORY
from bot.inputs.tasks import issues_at
from bot.store.database import Database
from bot.store.runs import Runs
from runners.cache.trees import remove_tree
from tests.support.backlog import SimulatedFleet, simulated_issue, simulated_items, sweep
from tests.support.github import GitHub
from tests.support.processes import answer, reprobot

RELEASES = 20
UNREAD = {"verdict": {"kind": "inconclusive", "last_good": None, "first_bad": None, "first_fixed": None}}


def order(scratch, count):
    print(f"| {count} issues on {RELEASES} releases; the cache holds | Installs | First verdict at probe | Probes |")
    for room in (3, 5, RELEASES):
        fleet = SimulatedFleet(RELEASES, room)
        probes = [fleet.probes for _ in sweep(scratch / str(room), simulated_items(count, RELEASES), fleet)]
        print(f"| {room} | {fleet.installs} | {probes[0]} | {fleet.probes} |", flush=True)


def scale(scratch, counts):
    print("| Issues | Right | CPU for each | Peak memory | Requests | Requests to sweep again |")
    for count in counts:
        github = GitHub()
        for number in range(1, count + 1):
            github.open_issue(simulated_issue(number, RELEASES)[0], user={"login": "reporter"})
            if number % 2:
                github.say(number, "It still does.", "reporter")
        figures, requests = [], []
        for _ in range(2):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                figures.append(process.submit(_sweep_repository, github.address, scratch / f"{count}-issues").result())
            requests.append(len(github.requests) - sum(requests))
        github.close()
        right, seconds, peak = figures[0]
        cost = f"{seconds / count * 1000:.0f} ms | {peak:.0f} MB"
        print(f"| {count} | {right} | {cost} | {requests[0]} | {requests[1]} |", flush=True)


def _sweep_repository(api, home):
    os.environ |= {"REPROBOT_GITHUB_API_URL": api, "REPROBOT_HOME": str(home)}
    items = issues_of(issues_at(REPOSITORY.fullmatch("acme/lib"), ""), {"versions": ">=1"}, "open", [], None, print)
    entries = list(sweep(home, items, SimulatedFleet(RELEASES, RELEASES)))
    right = sum(each.answer == f"Regression in lib {simulated_issue(each.source, RELEASES)[1]}" for each in entries)
    family = [psutil.Process(), *psutil.Process().children()]
    seconds = sum(sum(each.cpu_times()[:2]) for each in family)
    return right, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def against_single_runs(scratch, folder):
    env = {"REPROBOT_HOME": str(scratch / "home")}
    together, done = timed(lambda: reprobot("sweep", folder, "--json", env=env, fresh=True))
    swept = {finding["source"]: finding for finding in json.loads(done.stdout)["findings"]}
    runs = Runs(Database(scratch / "home"))
    results = [record.result for finding in swept.values() for record in runs.records(finding["run_id"]).values()]
    installed, evicted = len(list(scratch.glob("home/cache/stamps/env-*"))), sum(len(each.evicted) for each in results)
    print(
        f"The sweep: {together:.0f} s, {len(results)} probes, {installed} environments, {evicted} evicted.", flush=True
    )
    remove_tree(scratch / "home")
    alone, same = 0, 0
    for name, finding in swept.items():
        seconds, done = timed(lambda name=name: reprobot("run", folder / name, "--json", env=env, fresh=True))
        own = answer(json.loads(done.stdout) if done.stdout else UNREAD)
        alone, same = alone + seconds, same + (own == answer(finding))
        if own != answer(finding):
            print(f"{name}: alone {own}, swept {answer(finding)}", flush=True)
    print(f"One by one: {alone:.0f} s. Ratio {together / alone:.2f}. {same} of {len(swept)} verdicts are the same.")
    remove_tree(scratch / "home")


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    arguments = parser.parse_args()
    prepare()
    forget_settings()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if arguments.folder:
            against_single_runs(scratch, arguments.folder)
        elif arguments.small:
            order(scratch, 2)
            scale(scratch, [2])
            with toys.served():
                against_single_runs(scratch, toys.reports(scratch / "reports"))
        else:
            order(scratch, 40)
            scale(scratch, [200, 2000])
