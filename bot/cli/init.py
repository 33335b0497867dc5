import secrets
from importlib import resources
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlencode

from typer import Option

from bot.cli.workflow import RELAY_PATH, UNKNOWN_ACTION, WORKFLOW_PATH, installed_action, relay, workflow
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields
from bot.recipe.settings import SETTINGS_PATH

SKILL_PATH = ".claude/skills/reprobot/SKILL.md"
PERMISSIONS = {"issues": "write", "pull_requests": "write", "checks": "write", "contents": "read", "metadata": "read"}
EVENTS = ("issue_comment", "issues", "pull_request", "check_run", "check_suite")
ENVIRONMENT = """\
REPROBOT_PUBLIC_URL={url}
REPROBOT_WEBHOOK_SECRET={secret}
REPROBOT_GITHUB_APP_ID=
REPROBOT_GITHUB_PRIVATE_KEY=
"""
SETTINGS = """\
# Defaults for any recipe field, and the bot's own options. `reprobot schema settings` lists them all.
{package}
min_role: triage
auto_bisect: false
# auto_triage: opened  # or the name of a label
# verify_on_close: true
"""


def init(
    url: Annotated[
        str, Option(help="The address at which GitHub will reach `reprobot serve`.")
    ] = "https://reprobot.example.org",
    org: Annotated[str | None, Option(help="The organisation that will own the App. Default: you.")] = None,
    package: Annotated[str | None, Option(help="The distribution that the repository publishes.")] = None,
    folder: Annotated[Path, Option(help="Where to write the settings.")] = Path(),
    actions: Annotated[
        bool, Option("--actions", help="Write a GitHub Actions workflow, which needs no server and no App.")
    ] = False,
    action: Annotated[
        str | None,
        Option(help="With --actions: reprobot on GitHub, as OWNER/NAME@COMMIT. Default: where this is from."),
    ] = None,
    runs_on: Annotated[
        list[str] | None, Option(help="With --actions: the labels of the machine for approved runs.")
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="With --actions: sweep the open issues each week.")] = False,
    skill: Annotated[
        bool, Option("--skill", help="Write a skill file, which tells coding agents how to use it.")
    ] = False,
) -> None:
    validate(Fields, {"package": package})
    if skill:
        _write({folder / SKILL_PATH: (resources.files("bot.agents") / "SKILL.md").read_text(encoding="utf-8")})
        if not actions:
            return
    settings = SETTINGS.format(package=f"package: {package}" if package else "# package: my-library")
    if actions:
        action = action or installed_action()
        files = {
            WORKFLOW_PATH: workflow(action, runs_on or (), sweep=sweep),
            RELAY_PATH: relay(),
            SETTINGS_PATH: settings,
        }
        _write({folder / path: text for path, text in files.items()})
        if UNKNOWN_ACTION in (folder / WORKFLOW_PATH).read_text():
            print(
                f"\nThis copy was not installed from GitHub. In the workflow, replace {UNKNOWN_ACTION} "
                "with the repository and commit of reprobot that you want to run."
            )
        print("\nCommit these files to the default branch. Then write /repro under an issue.")
        return
    if action or runs_on or sweep:
        raise BadInput("`--action`, `--runs-on` and `--sweep` go with `--actions`.")
    url = url.rstrip("/")
    if not url.startswith(("https://", "http://")):
        raise BadInput("`--url` must start with https:// or http://.")
    environment = ENVIRONMENT.format(url=url, secret=secrets.token_hex(32))
    _write({folder / "reprobot.env": environment, folder / SETTINGS_PATH: settings})
    fields = {"name": f"{org}-reprobot" if org else "reprobot", "url": url, "public": "false", "webhook_active": "true"}
    query = urlencode({**fields, "webhook_url": f"{url}/webhook", **PERMISSIONS, "events[]": EVENTS}, doseq=True)
    owner = f"organizations/{quote(org, safe='')}/" if org else ""
    print(
        f"\n1. Register the App. Paste REPROBOT_WEBHOOK_SECRET from reprobot.env as its webhook secret:\n\n"
        f"   https://github.com/{owner}settings/apps/new?{query}\n\n"
        "2. On the App's page, generate a private key. Put the App's id and the key's path in reprobot.env.\n"
        f"3. Install the App on the repository, and commit {SETTINGS_PATH}. Do not commit reprobot.env.\n"
        "4. set -a; . ./reprobot.env; reprobot doctor && reprobot serve"
    )


def _write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        print(f"Kept {path}." if path.exists() else f"Wrote {path}.")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600 if path.suffix == ".env" else 0o644)
            path.write_text(text)
