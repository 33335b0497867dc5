from bot.stages.explain.screening import modules_of
from runners.contract import Attempt, Screening

FILES = {
    "lib/heavy.py": "import os\nPROCESS = os.getpid()",
    "lib/plugin.py": "import lib\nlib.registered = True",
}
WARM = "import os, lib\nfrom lib import heavy\nassert heavy.PROCESS != os.getpid()\n"


def test_scripts_share_an_import_but_none_is_helped_by_anothers(run_probe, index):
    wheel = index.add("lib", "1.0", module="lib/__init__", files=FILES)
    with_plugin = f"import lib.plugin\n{WARM}lib.registered\n"
    exits = {with_plugin: 0, "exit(3)": 3, f"{WARM}lib.registered\n": 1, WARM: 0, f"{with_plugin}exit(4)": 4}
    attempts, modules = [Attempt(script=each) for each in exits], list(map(modules_of, exits))
    result = run_probe("pass", wheel, screening=Screening(attempts=attempts, modules=modules, seconds=60, timeout=60))
    assert {each.attempt.script: each.exit_code for each in result.screened} == exits
    assert result.screened[0].attempt.script == with_plugin


def test_nothing_is_imported_ahead_of_a_statement_that_could_bear_on_it():
    script = "import os, a.b\nx = 1\nfrom c import d, e\nos.environ['BACKEND'] = 'f'\nimport g"
    assert modules_of(script) == ("a", "a.b", "c", "c.d", "c.e")
