"""The ways in which a probe ends before its script does."""


class Unavailable(Exception):
    """The build, device or data cannot be had. Never evidence about the bug."""

    def __init__(self, reason: str, *, log: str = "", transient: bool = False) -> None:
        super().__init__(reason)
        self.log = log
        self.transient = transient


class Misfit(Unavailable):
    """A patch does not apply to this build."""


class Cancelled(Exception):
    """Nobody wants this probe's result any more."""
