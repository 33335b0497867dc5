"""The MCP server's tools."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from threading import Event
from typing import Annotated, Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from bot import api
from bot.agents.answers import Answer, Logs, answer_to, shortened
from bot.agents.rights import Rights, with_known_repository
from bot.engine.tasks import make_task, with_patch
from bot.inputs.patches import load_patch
from bot.model.task import Task
from bot.present.logs import probe_logs
from bot.present.progress import stage_of
from bot.reading.diffs import read_patch
from bot.reading.reader import Draft
from bot.reading.unnamed import read_unnamed
from bot.recipe.errors import BadInput
from runners.cache.blobs import Blobs
from runners.settings import home

SCOPE = "mcp"
WAIT_SECONDS = 45  # many clients give up after a minute
POLL_SECONDS, PROGRESS_SECONDS = 0.1, 2
INSTRUCTIONS = (
    "Runs a bug's script on old and new releases of a Python library, in a sandbox, and says where it breaks. "
    "A script that asserts what is right gets the surest verdict. Each result's `next` says what to do."
)

Source = Annotated[str, Field(description="The text itself of a Python script, a bug report or a YAML recipe.")]
Package = Annotated[str | None, Field(description="The distribution under test. Default: from the imports.")]
Versions = Annotated[list[str] | None, Field(description='Such as ["2.12.0", "latest"] or [">=2.6"].')]
Requires = Annotated[list[str] | None, Field(description="Other packages to install.")]
Devices = Annotated[list[str] | None, Field(description="cpu, cuda, xla-cpu or tpu. Default: cpu.")]
End = Annotated[str, Field(description="A version, a tag, a branch or a commit.")]
Wait = Annotated[
    float, Field(ge=0, le=600, description="After this long it returns the `run_id`, and the run goes on.")
]


def serve(rights: Rights) -> None:
    """On standard input and output, until the client leaves. Runs that are still going are then cancelled."""
    with api.on_this_machine() as session, _driven(session):
        tools = Tools(session, rights)
        server = MCPServer("reprobot", instructions=INSTRUCTIONS, version=version("reprobot"), log_level="WARNING")
        for name in ("run", "bisect", "minimize", "accuracy", "try_patch", "status", "logs", "cancel"):
            server.add_tool(getattr(tools, name))
        server.run()


@contextmanager
def _driven(session: api.Session) -> Iterator[None]:
    leaving = Event()

    def drive() -> None:
        while not leaving.is_set():
            session.step()

    with ThreadPoolExecutor(1) as thread:
        driving = thread.submit(drive)
        try:
            yield
        finally:
            leaving.set()
        driving.result()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise ToolError(str(error)) from None


class Tools:
    def __init__(self, session: api.Session, rights: Rights) -> None:
        self.session, self.rights = session, rights
        self.store = api.Session(session.runs)  # only the driving thread may ask the coordinator

    async def run(
        self,
        context: Context[Any, Any],
        source: Source,
        package: Package = None,
        versions: Versions = None,
        requires: Requires = None,
        devices: Devices = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Answer:
        """Says whether a bug is real, in which release it began, and whether it is fixed."""
        fields = {"package": package, "versions": versions, "requires": requires, "devices": devices}
        return await self._start(context, wait_seconds, lambda: self._task(source, fields))

    async def bisect(
        self,
        context: Context[Any, Any],
        source: Source,
        good: End,
        bad: End,
        package: Package = None,
        repo: Annotated[str | None, Field(description="The path of a clone. Default: the library's own.")] = None,
        requires: Requires = None,
        devices: Devices = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Answer:
        """Finds the commit or dependency that caused a bug. If `bad` is the older end, it finds the fix."""
        fields = {"package": package, "good": good, "bad": bad, "repo": repo, "requires": requires, "devices": devices}

        def task() -> Task:
            return make_task(with_known_repository(self.rights.recipe(read_unnamed(source), fields)), "bisect")

        return await self._start(context, wait_seconds, task)

    async def minimize(
        self,
        context: Context[Any, Any],
        source: Source,
        package: Package = None,
        versions: Versions = None,
        requires: Requires = None,
        devices: Devices = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Answer:
        """Shrinks a script to the least that shows its bug, and makes a pytest test of it."""
        fields = {"package": package, "versions": versions, "requires": requires, "devices": devices}
        return await self._start(context, wait_seconds, lambda: self._task(source, fields, minimize="asked"))

    async def accuracy(
        self,
        context: Context[Any, Any],
        models: Annotated[list[str], Field(description="Hub ids, torchvision:NAME or FILE.py:FUNCTION.")],
        modes: Annotated[
            list[str] | None, Field(description="eager, compile, export, bf16, fp16, batch, train.")
        ] = None,
        package: Package = None,
        versions: Versions = None,
        devices: Devices = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Answer:
        """Measures how far real models lie from float64, by mode and release of torch. It needs no script."""
        draft, fields = (
            Draft({"models": models, "modes": modes}),
            {"package": package, "versions": versions, "devices": devices},
        )
        return await self._start(context, wait_seconds, lambda: make_task(self.rights.recipe(draft, fields)))

    async def try_patch(
        self,
        context: Context[Any, Any],
        source: Source,
        patch: Annotated[str | None, Field(description="The text of a diff.")] = None,
        worktree: Annotated[
            str | None, Field(description="Or the path of a checkout with uncommitted changes.")
        ] = None,
        package: Package = None,
        versions: Versions = None,
        requires: Requires = None,
        devices: Devices = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Answer:
        """Says whether a change to a library's Python cures a bug, by laying it over the newest of `versions`."""
        fields = {"package": package, "versions": versions, "requires": requires, "devices": devices}

        def task() -> Task:
            if bool(patch) == bool(worktree):
                raise BadInput("Give either `patch` or `worktree`.")
            change = read_patch(patch) if patch else load_patch(None, self.rights.path(str(worktree)))
            return with_patch(self._task(source, fields), change)

        return await self._start(context, wait_seconds, task)

    async def status(self, context: Context[Any, Any], run_id: str, wait_seconds: Wait = WAIT_SECONDS) -> Answer:
        """Waits for a run that is still going, and gives its answer."""
        run_id, started, next_word = self._own(run_id), time.monotonic(), 0.0
        while (status := self.store.status(run_id)).state == "open":
            if (waited := time.monotonic() - started) >= wait_seconds:
                break
            if waited >= next_word:
                next_word = waited + PROGRESS_SECONDS
                await context.report_progress(waited, message=stage_of(status.finding, status.now))
            await anyio.sleep(POLL_SECONDS)
        return answer_to(status)

    def logs(self, run_id: str, build: Annotated[str, Field(description="Only this version's.")] = "") -> Logs:
        """What the script printed, on its first run on each build."""
        records = self.store.runs.records(self._own(run_id)).values()
        chosen = [each for each in records if each.target.build.startswith(build) and not each.repeat]
        texts = (f"==> {heading}\n{text}" for heading, text in probe_logs(chosen, Blobs(home() / "blobs")))
        return Logs(run_id=run_id, untrusted_text=shortened("\n".join(texts)))

    def cancel(self, run_id: str) -> Answer:
        """Stops a run."""
        self.store.cancel(self._own(run_id))
        return answer_to(self.store.status(run_id))

    def _task(self, source: str, fields: dict[str, Any], **options: Any) -> Task:
        return make_task(self.rights.recipe(read_unnamed(source), fields), **options)

    async def _start(self, context: Context[Any, Any], wait_seconds: float, task: Callable[[], Task]) -> Answer:
        with _refusing():
            run_id = self.session.submit(await anyio.to_thread.run_sync(task), scope=SCOPE)
        return await self.status(context, run_id, wait_seconds)

    def _own(self, run_id: str) -> str:
        """The store may also hold the runs of private repositories."""
        with _refusing():
            run = self.store.find(run_id)
            if run.scope != SCOPE:
                raise BadInput(f"The run `{run_id}` was not started through this server.")
        return run.id
