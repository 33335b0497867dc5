"""The harness's own part, with a stand-in for jax. The tests on real wheels have torch's."""

import sys

from runners.contract import Launch, References, Steps

SMALL_JAX = """
import contextlib, types, numpy
core = types.SimpleNamespace(Tracer=types.CodeType)
tree_util = types.SimpleNamespace(tree_leaves=lambda tree: list(tree) if isinstance(tree, tuple) else [tree])
eager = []
@contextlib.contextmanager
def disable_jit():
    eager.append(1)
    yield
    eager.pop()
def jit(function):
    return lambda x: function(x) + (x > 1 and not eager) / (x != 9 or len(eager))
"""


def run(run_probe, script):
    script = f"open('jax.py', 'w').write({SMALL_JAX!r})\nimport jax\nf = jax.jit(lambda x: x * 1.0)\n{script}"
    return run_probe(script, environment={"interpreter": sys.executable}, references=References(seconds=30))


def test_each_call_is_set_beside_its_original_and_the_script_sees_no_change(run_probe):
    result = run(run_probe, "print(f(1), f(2))\ntry: f(9)\nexcept ZeroDivisionError: print('caught')")
    assert result.stdout == "1.0 3.0\ncaught\n"
    assert [(each.place, each.aspect) for each in result.compared] == [
        ("4#1", None),
        ("4#2", "values"),
        ("5#1", "raises"),
    ]
    assert (result.compared[1].got, result.compared[1].expected) == ("3.0", "2.0")


def test_a_loops_later_turns_are_marked_as_not_compared(run_probe):
    assert [each.unsure for each in run(run_probe, "for _ in range(50): f(1)").compared] == [False, False, False, True]


def test_nothing_is_noted_in_a_function_that_a_compiler_may_trace(run_probe):
    script = (
        "def equal(a, b): return a == b\n"
        "def helper(): return equal(1, 2)\n"
        "def lent(): return helper(), equal(1, 2)\n"
        "def main():\n    [lent][0]()\n    print(equal(1, 1))\n"
        "main()"
    )
    assert [each.holds for each in run_probe(script, steps=Steps()).statements[-1].checks] == [True]


def test_the_rank_that_fails_speaks_for_all(run_probe):
    script = "import os, sys\nprint(sys.argv[1:], os.environ['WORLD_SIZE'], os.environ['LOGS'])\n1 / (1 - int(os.environ['RANK']))\nprint('on')"
    result = run_probe(script, steps=Steps(), launch=Launch(env={"LOGS": "all"}, arguments=("a b",), ranks=2))
    assert result.stdout.count("['a b'] 2 all") == 2
    assert [each.raised and each.raised.type for each in result.statements] == [None, None, "ZeroDivisionError"]
