"""What to ask an index for."""

from runners.contract import Model

PYPI = "https://pypi.org/simple"


class Listing(Model):
    package: str
    index: str
    flavour_indexes: tuple[str, ...] = ()  # other wheels of the same releases; used where they can be reached
    nightly_package: str | None = None
    nightly_indexes: tuple[str, ...] = ()
