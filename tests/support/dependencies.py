"""A library that its dependency breaks."""

from tests.support.index import day


def add_broken_dependency(index):
    """lib 1.0 gets dep 1 and works. lib 1.1 gets dep 3 and does not: dep 2 broke it."""
    for version, factor in ((1, 2), (2, 3), (3, 3)):
        index.add("dep", str(version), f"factor = {factor}\n", on=version)
    for version, on in (("1.0", 1), ("1.1", 4)):
        code = "import dep\ndef double(x):\n    return x * dep.factor\n"
        index.add("lib", version, code, on=on, requires=["dep"])["upload-time"] = f"{day(on)}T13:00:00Z"
