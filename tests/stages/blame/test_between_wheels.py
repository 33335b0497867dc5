import pytest

from bot import api
from bot.engine.tasks import make_task
from bot.present.sentences import say
from bot.reading.reader import Draft, assemble, read_markdown
from tests.support.compiled import WRONG, native, ops
from tests.support.index import DOUBLES
from tests.support.loopback import eventually


@pytest.fixture
def bisect(project):
    """From release 1.0, the first commit. With the finding come the commits that were built."""
    project.release("1.0")

    def bisect(good="1.0", bad="1.1", report=None):
        fields = {"package": "lib", "repo": str(project.repository.path), "good": good, "bad": bad}
        draft = read_markdown(report) if report else Draft({"script": DOUBLES})
        with api.on_this_machine() as session:
            run_id = session.submit(make_task(assemble(draft, overrides=fields), "bisect"))
            eventually(lambda: session.step(0.02) or not session.open_runs())
            sources = (each.environment.source for each in session.runs.records(run_id).values())
            return session.finding(run_id), {each.commit for each in sources if each}

    return bisect


def remarks(finding):
    return " ".join(map(say, finding.remarks))


def test_a_python_commit_is_named_on_both_sets_of_binaries_with_nothing_compiled(project, bisect):
    parent = project.pad(4)[-1]
    culprit = project.commit(WRONG)
    project.pad(2)
    project.release("1.1")
    finding, built = bisect()
    assert (finding.culprit.commit, built) == (culprit, set())
    assert (
        remarks(finding) == "Each commit's Python was laid over the binaries of 1.1 and 1.0, and nothing was compiled."
    )
    assert {row.twist.binaries for row in finding.rows if row.build == culprit} == {"1.0", "1.1"}
    searched = {each.build for each in finding.trace if each.reason.code == "splits"}
    assert searched == {culprit, parent}  # its lines led straight to it


def test_a_native_cause_gives_the_native_commits_with_the_likeliest_first(project, bisect, never_built):
    suspects = [*project.pad(2), project.commit(native(3), "Retune double"), *project.pad(1)]
    project.release("1.1")
    finding, built = bisect()
    assert (finding.culprit.commits, finding.culprit.ranked[0], built) == (tuple(suspects), suspects[2], set())
    assert "the cause is in native code" in remarks(finding)


def test_native_commits_are_named_themselves_and_not_by_the_merge_that_brought_them(project, bisect, never_built):
    git = project.repository.git
    git("switch", "-c", "backports")
    suspects = [*project.pad(1), project.commit(native(3), "Retune double"), *project.pad(1)]
    git("switch", "main")
    git("merge", "--no-ff", "-m", "Merge the backports", "backports")
    project.release("1.1")
    finding, _ = bisect()
    assert finding.culprit.commits == tuple(suspects)
    assert f"The likeliest first: {suspects[1][:10]} `Retune double`, " in remarks(finding)


@pytest.mark.slow
def test_where_they_can_be_built_only_native_commits_and_their_parents_are(project, bisect):
    python = [project.commit({f"lib/other_{number}.py": ""}) for number in range(6)]
    culprit = project.commit(native(3))
    python += [project.commit({f"lib/later_{number}.py": ""}) for number in range(6)]
    project.release("1.1")
    finding, built = bisect()
    assert (finding.culprit.commit, built) == (culprit, {python[5], culprit})


def test_binaries_that_disagree_about_a_commit_are_said_to(project, bisect):
    project.commit(native(more="EXTRA = 1\n"))
    culprit = project.commit(ops("x * _C.FACTOR + getattr(_C, 'EXTRA', 0)"))
    project.release("1.1")
    finding, _ = bisect()
    assert finding.culprit.commit == culprit and "binaries disagree: on those of 1.0" in remarks(finding)


@pytest.mark.slow
def test_python_that_fits_only_the_older_binaries_is_searched_there(project, bisect):
    project.pad(1)
    culprit = project.commit(WRONG)
    project.pad(1)
    project.commit({**ops("x * _C.RENAMED + 1"), "native.c": "RENAMED = 2\n"})
    project.release("1.1")
    finding, built = bisect()
    assert (finding.culprit.commit, built) == (culprit, set()) and "not be confirmed on the binaries of 1.1" in remarks(
        finding
    )


def test_a_fix_after_the_last_release_is_found_on_that_releases_binaries(project, bisect, never_built):
    project.commit(WRONG)
    project.release("1.1")
    project.pad(3)
    fix = project.commit(ops())
    project.pad(2)
    finding, built = bisect(good="main", bad="v1.1")
    assert (finding.verdict.kind, finding.culprit.commit, finding.culprit.fixes, built) == ("fixed", fix, True, set())


def test_a_reported_failure_to_import_is_the_symptom_and_no_misfit(project, bisect, never_built):
    project.commit({"lib/tables.py": "raise TypeError('the table is no mapping')\n"})
    project.release("1.1")
    project.pad(1)
    fix = project.commit({"lib/tables.py": ""})
    project.pad(1)
    report = "```python\nimport lib.tables\n```\n```\nTypeError: the table is no mapping\n```"
    assert bisect(good="main", bad="v1.1", report=report)[0].culprit.commit == fix


@pytest.mark.parametrize("change", [native(3), {**native(more="NEW = 2\n"), **ops("x * _C.NEW")}])
def test_native_code_that_no_wheel_has_gives_no_verdict(project, bisect, never_built, change):
    project.commit(change)
    finding, _ = bisect(bad="main")
    assert (finding.verdict.kind, finding.culprit) == ("inconclusive", None)
    assert ("does not fit these binaries" if len(change) > 1 else "may be in native code (`native.c`)") in say(
        finding.verdict.reason
    )


@pytest.mark.slow
def test_it_is_then_built_where_it_can_be(project, bisect):
    project.pad(1)
    culprit = project.commit(native(3))
    assert bisect(bad="main")[0].culprit.commit == culprit
