"""A library, a mode and a kind of symptom each take one file."""

from tests.support.examples import finding_with
from tests.support.processes import answer
from tests.support.tables import MODEL_FILE, errors


def test_a_library(index, write, tmp_path):
    for day, (version, area) in enumerate([("1.0", 9), ("1.1", 6)]):
        index.add("ember", version, "from ember_kernels import area", module="emberlib", on=10 * day)
        index.add("ember-kernels", version, f"def area(side): return {area}", on=10 * day + 1)
    write("bug.md", "```python\nprint(eb.area(3))\n```\nThis prints `6`, and should print `9`.\n\nPyEmber version: 1.1")
    finding = finding_with("ember.yaml", tmp_path, "run", "bug.md", "--versions", "1.0,1.1")
    assert (finding["package"], answer(finding)) == ("ember", ("regression", "1.0", "1.1", None))
    assert finding["script"].startswith("import emberlib as eb\n")
    assert "ember 1.1" in finding["notes"][0]


def test_a_mode_gets_its_cells(index, write, tmp_path):
    index.add("lib", "1.0", errors())
    index.add("lib", "1.1", errors(again=0.03), on=1)
    write("net.py", MODEL_FILE)
    finding = finding_with("again.py", tmp_path, "accuracy", "net.py:net", "--package", "lib", "--modes", "again")
    failing = [(cell["mode"], cell["build"]) for cell in finding["accuracy"] if cell["outcome"] == "fail"]
    assert failing == [("again", "1.1")]


def test_a_kind_of_symptom(index, write, tmp_path):
    index.add("lib", "1.0", "")
    index.add("lib", "1.1", "import sys; sys.stderr.write('chatter')", on=1)
    write("bug.py", "import lib\nassert lib\n")
    finding = finding_with("noisy.py", tmp_path, "run", "bug.py", "--package", "lib", "--versions", "1.0,1.1")
    assert (answer(finding), finding["symptom"]) == (("regression", "1.0", "1.1", None), "chatter")
