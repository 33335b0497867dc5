"""The workflow files that `reprobot init --actions` writes."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import distribution
from importlib.resources import files

from bot.recipe.errors import BadInput

WORKFLOW_PATH = ".github/workflows/reprobot.yml"
RELAY_PATH = ".github/workflows/reprobot-pull-request.yml"
# Nobody can register a name with two hyphens in a row, and no commit has this hash.
UNKNOWN_ACTION = f"fill--in/reprobot@{'0' * 40}"


def installed_action() -> str:
    """The commit on GitHub that this copy was installed from."""
    origin = json.loads(distribution("reprobot").read_text("direct_url.json") or "{}")
    name = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin.get("url", ""))
    return f"{name[1]}@{origin['vcs_info']['commit_id']}" if name and "vcs_info" in origin else UNKNOWN_ACTION


def relay() -> str:
    return (files("bot") / "actions" / "relay.yml").read_text()


def workflow(action: str, runs_on: Sequence[str], *, sweep: bool) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", action):
        raise BadInput("`--action` must name reprobot's repository on GitHub and a commit: OWNER/NAME@COMMIT.")
    labels = [label for each in runs_on for label in re.split(r"[\s,\[\]]+", each) if label] or ["ubuntu-latest"]
    if not all(re.fullmatch(r"[\w.:=/+-]+", label) for label in labels):
        raise BadInput("`--runs-on` takes the labels of a runner, such as self-hosted,gpu.")
    text = (files("bot") / "actions" / "workflow.yml").read_text().replace("<SWEEP>", "" if sweep else "# ")
    return text.replace("<ACTION>", action).replace("<RUNS_ON>", json.dumps(labels, separators=(",", ":")))
