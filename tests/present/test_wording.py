import pytest

from bot.model.finding import Comparison, Culprit, Finding, Row, Verdict
from bot.model.lookups import Difference
from bot.model.target import Override
from bot.present import markdown
from bot.present.compose import compose, with_state
from bot.present.titles import title
from bot.reasons import reason
from bot.recipe.model import Recipe
from tests.support.simulation import Repository, measures, raises, sha, simulate

LOSS = {"script": "import lib", "metrics": {"loss": {"pattern": "(.+)"}}}


def comment(finding):
    return markdown.render(compose(finding))


@pytest.mark.parametrize(
    ("name", "higher"),
    [
        ("inferred_boxes", None),
        ("timeouts", None),
        ("val_loss", False),
        ("testError", False),
        ("top1", True),
        ("F1", True),
    ],
)
def test_a_metrics_direction_comes_from_whole_words(name, higher):
    assert Recipe(script="1").higher_is_better(name) is higher


def test_a_small_change_is_given_with_the_digits_that_show_it():
    finding = simulate(lambda at, *_: measures(loss=1.0 if at < 4 else 1.002), 8, **LOSS)
    assert "worsens from 1 to 1.002 at 1.4" in comment(finding)


def test_the_headline_has_the_tables_figures():
    finding = simulate(lambda at, _, chance: measures(loss=chance.gauss(10 + 20 * (at >= 4), 1)), 8, **LOSS)
    before, after = (row.metrics["loss"].mean for row in finding.rows if row.build in ("1.3", "1.4"))
    assert f"from {before:.3g} to {after:.3g}" in comment(finding)


def test_an_error_with_no_line_names_none():
    assert "None" not in comment(simulate(lambda *_: raises(line=None), 2))


def test_what_is_only_rounding_is_not_announced_as_a_regression():
    rounding = Comparison(first="a", second="b", difference=Difference(name="x", kind="rounding", mismatched_share=0.1))
    finding = simulate(".x").model_copy(update={"comparisons": (rounding,), "symptom": None})
    assert title(finding) == "Rounding exceeds the tolerance from lib 1.1 on"


def test_a_cancelled_bisect_gives_the_range_to_go_on_from_and_its_rows_in_history_order():
    repository = Repository("." * 40 + "x" * 25, tags={"1.1": 0, "1.2": 64})
    finding = simulate("..xx", repository=repository, task={"mode": "bisect", "max_probes": 11})
    said = markdown.render(with_state("cancelled", finding, []))
    assert f"/repro bisect good={sha(32)[:10]} bad={sha(48)[:10]}" in said
    assert [row.build[:6] for row in finding.rows] == [
        "1.0",
        "1.1",
        "000032",
        "000048",
        "1.2",
        "1.3",
    ]


def test_a_check_that_ran_and_found_no_answer_does_not_say_that_it_could_not_run():
    def finding(*outcomes):
        rows = [
            Row(build=str(at), device="cpu", variant=None, outcome=each, runs=1) for at, each in enumerate(outcomes)
        ]
        return Finding(run_id="r", mode="check", verdict=Verdict(kind="inconclusive"), rows=rows)

    assert [title(finding("pass", last)) for last in ("pass", "unavailable")] == ["Could not tell", "Could not run"]


def test_a_builds_other_days_share_one_short_line():
    finding = simulate("xx", dependencies={"dep": [1, 2, 3]})
    lines = [line for line in markdown.render(compose(finding)).splitlines() if line.endswith("fail |")]
    assert lines == ["| 1.0, 1.1 | ❌ fail |", "| 1.1 with the dependencies of 3 other days | ❌ fail |"]


@pytest.mark.parametrize(
    ("history", "headline"),
    [
        ("..", "**Not reproduced.** It passes from 1.0 to 1.1."),
        (".x", "**Regression in lib 1.1.** Passes on 1.0."),
    ],
)
def test_a_headline_says_nothing_of_what_the_run_did_not_have(history, headline):
    assert comment(simulate(history)).splitlines()[0] == headline


def test_a_culprits_pull_request_is_named_once():
    culprit = Culprit(kind="commit", commit=sha(1), subject="Tidy up (#77)", pull_request=77)
    assert "`Tidy up`, from pull request 77." in comment(simulate(".x").model_copy(update={"culprit": culprit}))


def test_a_symptom_that_is_the_whole_output_is_shown_once():
    wrong_value = {"symptom": reason("quoted", text="-17.5"), "failure": "-17.5\n"}
    assert comment(simulate(".x").model_copy(update=wrong_value)).count("17.5") == 1


def test_builds_that_share_a_line_have_their_binaries_named_once():
    finding = simulate("..")
    rows = tuple(row.model_copy(update={"twist": Override(binaries="0.9")}) for row in finding.rows if not row.twist)
    assert "| 1.0, 1.1, each on the binaries of 0.9 |" in comment(finding.model_copy(update={"rows": rows}))
