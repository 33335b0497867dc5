import pytest

from bot.reading.gpu import on_cpu
from bot.recipe import code
from bot.recipe.model import Recipe


@pytest.mark.parametrize(
    "script",
    [
        "import six; assert six.PY3",
        "if wrong(): raise SystemExit(1)",
        "torch.testing.assert_close(a, b)",
        "case().assertEqual(a, b)",
        "sys.exit(a != b)",
        "def main():\n    return a != b\nsys.exit(main())",
        "type Pair[T] = tuple[T, T]\nassert f()",
    ],
)
def test_a_check_is_found_however_it_is_laid_out(script):
    assert code.can_fail(script)


@pytest.mark.parametrize(
    "script",
    [
        "print(f())  # assert_close(a, b) would fail",
        '"""\nassert f()\n"""',
        "print('exit(1)')",
        "sys.exit(0)",
        "def main():\n    return 0\nsys.exit(main())",
    ],
)
def test_comments_strings_and_a_clean_exit_check_nothing(script):
    assert not code.can_fail(script)


def test_a_raise_in_a_quoted_function_is_not_a_reports_check():
    assert not code.asserts("@wraps(f)\ndef f():\n    raise ValueError\nf()")
    assert code.asserts("def f():\n    assert g()\nf()")


@pytest.mark.parametrize(
    ("script", "timed"),
    [
        ("from time import time as now\nnow()", True),
        ("from torch.utils import benchmark", True),
        ("import time\ntime.sleep(1)  # not timeit", False),
    ],
)
def test_a_clock_is_known_under_any_name(script, timed):
    assert Recipe(script=script).measures_time == timed


def test_a_gpu_is_replaced_only_where_code_names_one():
    assert on_cpu("import torch\nx.to('cuda:0').cuda()\ntorch.cuda.synchronize()") == (
        "import torch\nx.to('cpu').cpu()\nNone"
    )
    assert on_cpu("f()  # also with .cuda()") == "f()  # also with .cuda()"
