"""The `accuracy` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bot.cli import local, options
from bot.cli.records import write_file
from bot.engine.tasks import make_task, with_patch
from bot.inputs.patches import load_patch
from bot.inputs.tasks import recipe_from
from bot.present.accuracy import as_csv
from bot.reading.reader import Draft
from bot.recipe.errors import BadInput


@options.with_shared
def accuracy(
    shared: options.Shared,
    models: Annotated[list[str], Argument(help="Hub ids, torchvision:NAME or FILE.py:FUNCTION.")],
    modes: Annotated[list[str] | None, Option(help="With commas between, or `all`.")] = None,
    images: Annotated[str | None, Option(metavar="DIR", help="A folder of pictures for each class.")] = None,
    good: Annotated[str | None, Option(help="With --bad: bisect the gravest cell between the two.")] = None,
    bad: Annotated[str | None, Option(help="A version, nightly or git ref.")] = None,
    csv: options.Csv = None,
    patch: options.PatchFile = None,
    worktree: options.Worktree = None,
) -> None:
    if images and not Path(images).expanduser().is_dir():
        raise BadInput(f"`--images` must be a folder, and `{images}` is none.")
    fields = {"models": models, "modes": modes, "data": images and {"images": {"folder": images}}}
    recipe = recipe_from(Draft(fields), vars(shared) | {"good": good, "bad": bad}, Path.cwd())
    task = with_patch(make_task(recipe, "bisect" if good or bad else "run"), load_patch(patch, worktree))
    (finding,) = local.carry_out([task], shared.no_sandbox, shared.runners)
    try:
        if csv:
            write_file(csv, as_csv(finding.accuracy).encode())
    except BadInput as error:
        raise BadInput(f"{error} The table is kept: `reprobot show {finding.run_id[:8]} --csv FILE`.") from None
    local.conclude(finding, shared.as_json)
