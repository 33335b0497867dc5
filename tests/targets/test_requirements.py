from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of

HOUR = 1 / 24


def test_a_package_released_in_step_is_taken_though_it_came_out_later(index, write):
    for minor, on in enumerate([0, 1, 1 + 6 * HOUR]):
        index.add("lib", f"1.{minor}", "from engine import double", on=on, requires=["engine"])
        index.add("engine", f"1.{minor}", f"double = lambda x: x * {3 if minor == 1 else 2}", on=on + HOUR)
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", ">=1")
    assert answer(finding) == ("fixed", "1.0", "1.1", "1.2")


def test_a_release_with_only_an_sdist_is_built_unless_it_is_compiled(index, write):
    for minor in (0, 1):
        index.add_sdist("lib", f"1.{minor}", "double = lambda x: x * 2", on=minor)
    index.add("lib", "1.0", tag="cp27-cp27m-win32")
    index.add("lib", "1.2", "double = abs", on=2)
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", "1.0,1.1,1.2")
    assert [row["outcome"] for row in finding["rows"]] == ["unavailable", "pass", "fail"]
