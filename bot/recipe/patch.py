"""A change to try on a build."""

from runners.contract import FileChange, Model


class Patch(Model):
    changes: tuple[FileChange, ...]
    binary: tuple[str, ...] = ()  # files whose change the diff does not hold
    day: str | None = None  # of the commit that it was made against
    is_built: bool = False  # it touches native code, so laying it over a wheel will not do
