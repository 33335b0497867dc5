from bot import api
from bot.engine.tasks import make_task
from bot.present.compose import progress
from bot.present.document import Code
from bot.reading.reader import Draft, assemble
from tests.support.loopback import eventually
from tests.web.test_page import words

# It prints more than a megabyte, and then waits to be cancelled.
SCRIPT = """\
import lib, repro, time
print(("." * 99 + "\\n") * 11_000)
for step in range(1000):
    repro.metric("loss", 40 if step == 333 else 0.5)
print("<b>epoch", 3, "of", lib.__file__)
time.sleep(500)
"""


def test_a_running_probe_shows_its_last_output_and_its_curves_until_the_run_ends(index, web, home, monkeypatch):
    monkeypatch.setattr("bot.engine.coordinator.SHARING_SECONDS", 0.1)
    index.add_releases("lib", ".")
    with api.on_this_machine() as session:
        run_id = session.submit(make_task(assemble(Draft({"script": SCRIPT, "package": "lib"}))))
        eventually(
            lambda: session.step(0.02) or any("<env>" in each.output for each in session.runs.progress(run_id).values())
        )
        markup, status = web.get(f"/runs/{run_id}").text, session.status(run_id)
    shown = words(markup)
    assert "The last output of 1.0 cpu" in shown and "<b>epoch 3 of <env>/" in shown
    assert "<b>epoch" not in markup and str(home) not in markup
    assert "1.0 cpu: running, 0.5 at step 999" in shown and "Thinned" in shown and ">40<" in markup
    assert "epoch 3" in next(each.text for each in progress(status.finding, status.now) if isinstance(each, Code))
    assert not session.runs.progress(run_id) and "epoch 3" not in web.get(f"/runs/{run_id}").text
