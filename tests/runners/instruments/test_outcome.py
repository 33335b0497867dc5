from runners.contract import EarlyStopBounds


def test_an_error_is_placed_inside_or_outside_the_package(run_probe, index):
    wheel = index.add("lib", "1.0", "def f():\n    return missing")
    inside, outside = (run_probe(f"import lib\n{call}", wheel).raised for call in ("lib.f()", "missing"))
    assert (inside.type, inside.line, inside.inside_package) == ("NameError", 2, True)
    assert not outside.inside_package


def test_a_crash_is_told_from_an_exit_status(run_probe):
    assert run_probe("import os\nos.kill(os.getpid(), 11)").signal == "SIGSEGV"
    assert run_probe("raise SystemExit(139)").exit_code == 139


def test_fails_with_does_not_match_the_source_that_a_traceback_quotes(run_probe):
    assert not run_probe("assert missing, 'they differ'", fails_with="they differ").matched
    assert run_probe("assert False, 'they differ'", fails_with="they differ").matched


def test_metrics_come_from_patterns_and_from_the_module(run_probe):
    script = "import repro\nprint('Accuracy=1.5.')\nprint('Accuracy=2')\nrepro.metric('loss', 0.5, step=10)"
    result = run_probe(script, patterns={"accuracy": "Accuracy=([0-9.]+)"})
    assert result.metrics == {"accuracy": [(0, 1.5), (1, 2)], "loss": [(10, 0.5)]}


def test_a_run_that_leaves_the_band_is_stopped(run_probe):
    script = "import repro, time\nfor step in range(5):\n    repro.metric('accuracy', 10)\ntime.sleep(500)"
    result = run_probe(
        script, band=EarlyStopBounds(metric="accuracy", higher_is_better=True, limits=[(n, 50) for n in range(9)])
    )
    assert result.status == "stopped"
    assert "by step 2 of 8" in result.reason


def test_a_log_has_the_lines_of_both_streams_in_the_order_in_which_they_came(run_probe, home):
    script = "import sys, time\nfor at in range(4):\n    print(at, file=[sys.stdout, sys.stderr][at % 2])\n    time.sleep(0.3)\n"
    result = run_probe(script + "sys.stdout.write('out')\nsys.stderr.write('err')")
    assert (home / "blobs" / result.log).read_text() == "0\n1\n2\n3\nout\nerr"


def test_a_script_that_meets_a_full_disk_is_worth_another_try_unless_that_is_its_symptom(run_probe):
    script = "import errno, os\nraise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))"
    assert run_probe(script).transient
    assert not run_probe(script, fails_with="No space left").transient
