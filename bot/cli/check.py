from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bot.cli import options


@options.with_shared
def check(
    shared: options.Shared,
    files: Annotated[list[Path], Argument(help="Recipes, scripts or reports.")],
    base: Annotated[str, Option(help="The branch that the change is proposed against.")],
    head: Annotated[str, Option(help="The change.")] = "HEAD",
) -> None:
    """Run recipes on a change and on its merge base, as for a labelled pull request."""
    from bot.cli import local, recipes
    from bot.engine.tasks import make_task
    from bot.model.finding import PRECEDENCE, check_outcome
    from bot.model.task import PullRequest
    from bot.present.compose import compose_checks
    from bot.present.sentences import published

    pull_request = PullRequest(base=base, head=head)
    defaults = {"repo": str(Path.cwd())}
    tasks = [
        make_task(recipes.load_recipe(file, vars(shared), defaults), "check", name=file.name, pull_request=pull_request)
        for file in files
    ]
    findings = local.carry_out(tasks, shared.no_sandbox, shared.runners)
    outcomes = [check_outcome(finding) for finding in findings]
    if shared.as_json:
        import json

        gravest = min(
            findings,
            key=lambda f: (
                check_outcome(f) != "regression",
                check_outcome(f) != "inconclusive",
                PRECEDENCE.index(f.verdict.kind),
            ),
        )
        each = [json.loads(published(finding)) for finding in findings]
        print(json.dumps({**each[findings.index(gravest)], "findings": each}, indent=2))
    else:
        local.show(compose_checks(findings))
    raise Exit(
        options.DISAGREES
        if "regression" in outcomes
        else options.INCONCLUSIVE
        if "inconclusive" in outcomes
        else options.ANSWERED
    )
