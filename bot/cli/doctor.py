"""Checks each thing that reprobot needs, and gives the mend for what is wrong."""

import os.path
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from jwt import PyJWTError
from redis import RedisError
from typer import Exit, Option

from bot import api
from bot.cli import local
from bot.cli.acceptance import KERNEL, Acceptance
from bot.config import Config
from bot.engine.fleet.sandboxed import try_writing
from bot.engine.tasks import make_task
from bot.github.client import Client, GitHubError
from bot.present.document import printable
from bot.present.sentences import say
from bot.reading.reader import Draft, assemble
from bot.recipe.errors import validate
from bot.recipe.model import Fields
from bot.store.database import DAMAGED, Database, explain
from bot.store.watches import Watches
from runners import channel
from runners.contract import Device, Environment
from runners.errors import Unavailable
from runners.runner import Runner
from runners.sandbox.devices import Hardware
from runners.sandbox.supervisor import check_sandbox
from runners.settings import GB, RunnerSettings, SettingError

MIN_FREE_GB = 10  # one torch 2.x build, with room to unpack
PACKAGES = {"xla-cpu": "torch-xla", "tpu": "torch-tpu"}  # whose newest release brings a torch that it serves
MARKS = {True: "✅", False: "❌", None: "➖"}
DEVICE_MEND = "Check the driver, and this user's access to the device's files; see docs/operating/devices.md."
DISK_MEND = f"Free {MIN_FREE_GB} GB, run `reprobot cache --prune`, or move REPROBOT_HOME."
SANDBOX_MEND = (
    "Allow unprivileged user namespaces. On Ubuntu 24.04 and later: `sudo apt install bubblewrap apparmor-profiles` "
    "and enable its bwrap-userns-restrict profile. In a container: docs/operating/service.md. On macOS: --no-sandbox."
)


@dataclass(frozen=True)
class Checkup:
    name: str
    found: str
    mend: str | None = None


def doctor(
    devices: Annotated[
        list[str] | None, Option("--device", help="Also put this device through an acceptance run. Repeatable.")
    ] = None,
    interpreter: Annotated[
        Path | None, Option(help="For --device: a Python that has torch, to save the download.")
    ] = None,
    version: Annotated[str | None, Option("--torch", help="For --device: this release, not the newest.")] = None,
    repositories: Annotated[
        list[str] | None, Option("--repo", help="With a token: check its rights on this owner/name. Repeatable.")
    ] = None,
) -> None:
    healthy = True
    for checkup in _checkups(repositories or []):
        print(printable(f"{'FAIL' if checkup.mend else 'ok  '}  {checkup.name}: {checkup.found}"), flush=True)
        if checkup.mend:
            healthy = False
            print(f"      mend: {checkup.mend}")
    accepted = [_accept(device, interpreter, version) for device in devices or ()]
    raise Exit(0 if healthy and all(accepted) else 1)


def _checkups(repositories: Sequence[str]) -> Iterator[Checkup]:
    try:
        settings = RunnerSettings.from_environment()
        try_writing(settings.home)
    except OSError as error:  # all else would fail for this one reason
        yield Checkup("home", str(error), "Make REPROBOT_HOME a writable folder, on a disk that has room.")
        return
    yield (store := _store(settings.home))
    yield _sandbox(settings)
    git = shutil.which("git")
    yield Checkup("git", git or "not found", None if git else "Install git; bisects and checks need it.")
    free = shutil.disk_usage(settings.home).free / GB
    room = f"{free:.0f} GB free, and a cache budget of {settings.cache_budget / GB:g} GB"
    yield Checkup("disk", room, DISK_MEND if free < MIN_FREE_GB else None)
    try:
        config = Config.from_environment()
        yield _redis(config)
        yield (credentials := _credentials(config))
        if config.github_token and not config.github_app_id and not credentials.mend:
            known = [] if store.mend else Watches(Database(config.home)).repositories()
            yield from _token_rights(Client(config), repositories or [each.name for each in known])
    except SettingError as error:
        yield Checkup("credentials", "cannot be read", str(error))
    offers = ", ".join(f"{device} ({what})" for device, what in Hardware.detect().offers().items())
    yield Checkup("devices", f"{offers}; test one with --device")


def _store(home: Path) -> Checkup:
    try:
        database = Database(home)
        if (damage := database.value("PRAGMA quick_check(1)")) != "ok":
            return Checkup("store", " ".join(damage.split()), DAMAGED)
        database.try_writing()
    except sqlite3.DatabaseError as error:
        return Checkup("store", str(error), explain(error))
    except SettingError as error:
        return Checkup("store", "cannot be opened", str(error))
    return Checkup("store", f"{database.path} is whole, and can be written")


def _sandbox(settings: RunnerSettings) -> Checkup:
    try:
        check_sandbox(settings)
    except (Unavailable, OSError) as error:
        return Checkup("sandbox", str(error), SANDBOX_MEND)
    limits = settings.limits
    caps = f"{limits.memory / GB:.0f} GB of memory, {limits.disk / GB:.0f} GB of disk, {limits.processes} processes"
    return Checkup("sandbox", f"bubblewrap works; {caps}, held by watching the process tree, not by cgroups")


def _redis(config: Config) -> Checkup:
    if not config.redis_url:
        return Checkup("redis", "none configured, so `serve` starts its own")
    try:
        redis = channel.connect(config.redis_url)
        return Checkup("redis", f"answers; {redis.hlen(channel.HEARTBEATS)} runners have registered")
    except (RedisError, ValueError) as error:
        found = f"cannot be reached ({type(error).__name__})"
        return Checkup("redis", found, "Start it, or correct REPROBOT_REDIS_URL.")


def _credentials(config: Config) -> Checkup:
    if not config.github_app_id and not config.github_token:
        return Checkup("credentials", "none, which is enough for the command line; `reprobot init` sets up the bot")
    if not config.webhook_secret:
        return Checkup("credentials", "no webhook secret", "Set REPROBOT_WEBHOOK_SECRET to the webhook's secret.")
    try:
        return Checkup("credentials", f"GitHub knows us as {Client(config).whoami()}")
    except (GitHubError, PyJWTError) as error:
        mend = "Check the App's id and key, or the token, and REPROBOT_GITHUB_API_URL."
        return Checkup("credentials", str(error), mend)


def _token_rights(client: Client, names: Sequence[str]) -> Iterator[Checkup]:
    """GitHub tells who has rights on a repository only to those who can push to it."""
    mend = "Give the token's user the role `write`, or use an App. Without that no command can be checked."
    for name in names or [""]:
        where = name or "any repository"
        try:
            can = client.can_push(name)
        except GitHubError as error:
            yield Checkup("rights", f"{where}: {error}", mend)
        else:
            found = f"the token can push to {name or 'some repositories; check yours with --repo'}"
            yield Checkup("rights", found) if can else Checkup("rights", f"the token cannot push to {where}", mend)


def _accept(name: str, interpreter: Path | None, version: str | None) -> bool:
    """Prints each row as it ends, in Markdown."""
    (device,) = validate(Fields, {"devices": name}).devices
    environment = Environment(interpreter=os.path.abspath(interpreter)) if interpreter else _install(device, version)
    if isinstance(environment, str):
        print(printable(f"FAIL  {device}: {environment}\n      mend: {DEVICE_MEND}"))
        return False
    print(f"\n| Acceptance of {device} | | Found | Seconds |\n|---|---|---|---|")
    accepted = True
    for trial in Acceptance(Runner(RunnerSettings.from_environment()), environment, device).trials():
        found = printable(trial.found).replace("|", "/")
        print(f"| {trial.name} | {MARKS[trial.passed]} | {found} | {trial.seconds:.0f} |", flush=True)
        accepted &= trial.passed is not False
    if not accepted:
        print(f"\nmend: {DEVICE_MEND}")
    return accepted


def _install(device: Device, version: str | None) -> Environment | str:
    """As a run would. Or why that cannot be done."""
    package = "torch" if version else PACKAGES.get(device, "torch")
    fields = {"script": KERNEL, "package": package, "versions": version or "latest", "devices": device}
    task = make_task(assemble(Draft(fields)), name="doctor", max_probes=1)
    (finding,) = local.carry_out([task])
    records = api.stored().runs.records(finding.run_id).values()
    installed = (record.locked for record in records if record.result and record.result.python)
    return next(installed, None) or say(finding.verdict.reason)
