"""What an instrument works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from runners.cache.blobs import Blobs
from runners.contract import Probe
from runners.install.installed import Installed
from runners.instruments.events import Event
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.supervisor import Execution

Fields = dict[str, Any]  # of a `Result`


@dataclass(frozen=True)
class Bench:
    probe: Probe
    installed: Installed
    sandbox: Sandbox
    blobs: Blobs

    def file(self, name: str) -> Path:
        return self.sandbox.scratch / name

    def share(self, name: str, content: str = "", *, writable: bool = False) -> None:
        """A single file, mounted: a script cannot swap it for a link to something that we would then read."""
        self.file(name).write_text(content, encoding="utf-8")
        variable = f"REPRO_{name.upper()}"
        if variable not in self.sandbox.env:  # a warm process has it from its first probe
            self.sandbox.env[variable] = self.sandbox.mount(self.file(name), f"/repro/{name}", writable=writable)


@dataclass(frozen=True)
class Ending:
    """What a script left behind. A stranger's code may have written the events."""

    execution: Execution
    events: Sequence[Event]
    fields: Fields = field(default_factory=dict)  # what earlier instruments have read


class Instrument(Protocol):
    """A module of this folder. Each does nothing unless the probe asks for it."""

    def set_up(self, bench: Bench) -> None: ...

    def read(self, bench: Bench, ending: Ending) -> Fields: ...
