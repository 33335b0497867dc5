import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bot.cli import local, options
from bot.engine.tasks import make_task
from bot.inputs.tasks import load_recipe
from bot.model.finding import PRECEDENCE, Finding, check_outcome
from bot.model.task import PullRequest
from bot.present.compose import compose_checks
from bot.present.sentences import published
from bot.store.text import well_formed

STATUSES = {"regression": options.DISAGREES, "inconclusive": options.INCONCLUSIVE}


@options.with_shared
def check(
    shared: options.Shared,
    files: Annotated[list[Path], Argument(help="Recipes, scripts or reports.")],
    base: Annotated[str, Option(help="The branch that the change is proposed against.")],
    head: Annotated[str, Option(help="The change.")] = "HEAD",
) -> None:
    pull_request, defaults = PullRequest(base=base, head=head), {"repo": str(Path.cwd())}
    tasks = [
        make_task(
            load_recipe(file, vars(shared), defaults), "check", name=well_formed(file.name), pull_request=pull_request
        )
        for file in files
    ]
    findings = local.carry_out(tasks, shared.no_sandbox, shared.runners)
    gravest = min(findings, key=_gravest_first)
    if shared.as_json:
        each = [json.loads(published(finding)) for finding in findings]
        print(json.dumps({**json.loads(published(gravest)), "findings": each}, indent=2))
    else:
        local.show(compose_checks(findings))
    raise Exit(STATUSES.get(check_outcome(gravest), options.ANSWERED))


def _gravest_first(finding: Finding) -> tuple[bool, bool, int]:
    outcome = check_outcome(finding)
    return outcome != "regression", outcome != "inconclusive", PRECEDENCE.index(finding.verdict.kind)
