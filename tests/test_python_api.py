import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import reprobot
from tests.support.index import DOUBLES
from tests.support.tables import MODEL_FILE, errors


@pytest.fixture
def script(index, write):
    index.add_releases("lib", ".x")
    return write("bug.py", DOUBLES)


def test_a_run_works_in_any_thread_and_shows_as_its_table(script, capsys):
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    finding = ThreadPoolExecutor(1).submit(reprobot.run, script, package="lib", versions=["1.0", "1.1"]).result()
    assert (finding.verdict.kind, finding.to_dict()["symptom"]) == ("regression", "AssertionError: got 6")
    assert "| **1.1** | ❌ fail |" in finding._repr_markdown_() and repr(finding).endswith("Regression in lib 1.1>")
    assert (
        handlers == [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)] and not capsys.readouterr().out
    )


def test_bisect_and_accuracy(script, repository, index, write):
    commits = repository.commits("..x")
    assert reprobot.bisect(script, good=commits[0], bad="main", repo=repository.path).culprit.commit == commits[2]
    index.add("lib", "2.0", errors())
    table = reprobot.accuracy(f"{write('net.py', MODEL_FILE)}:net", modes=["eager"], package="lib", versions="2.0")
    assert [cell.error for cell in table.accuracy] == [2e-7]


@pytest.mark.slow
def test_minimize(script, write):
    assert (
        "unused" not in reprobot.minimize(write("long.py", f"unused = 1\n{DOUBLES}"), versions="1.0,1.1").minimal.script
    )


@pytest.mark.parametrize(
    ("options", "said"), [({"version": "1.0"}, "Did you mean `versions`"), ({"patch": "absent"}, "cannot be read")]
)
def test_bad_input_raises(script, options, said):
    with pytest.raises(reprobot.BadInput, match=said):
        reprobot.run(script, **options)
