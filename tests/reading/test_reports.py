import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.present.sentences import say
from bot.reading.command import command_line
from bot.reading.reader import assemble, read_markdown, read_text
from bot.recipe.code import parse
from bot.recipe.errors import BadInput
from tests.support.processes import SHARED
from tests.support.samples import sample

SCRIPT = "import math\nfor n in (1, 2):\n    total = math.factorial(n)\n\nprint(total)\n"
INDENTED = "".join(f"    {line}\n" for line in SCRIPT.splitlines())
FORMS = {
    "fenced": f"Run this:\n```python\n{SCRIPT}```\nOutput:\n```\n2\n```",
    "mislabelled": f"```bash\n{SCRIPT}```",
    "never closed": f"```py\n{SCRIPT}",
    "indented": f"Run this:\n\n{INDENTED}\nand it is wrong.",
    "in a list": f"1. Run\n\n    ```python\n{INDENTED}    ```\n2. See",
    "in details": f"<details><summary>code</summary>\n```python\n{SCRIPT}```\n</details>",
    "pre": f"<pre><code>{SCRIPT}</code></pre>",
    "unfenced": f"Hello, I run\n{SCRIPT}and it prints the wrong thing.\nThanks",
    "unfenced, with a gap": "import math\nfor n in (1, 2):\n    total = 0\n\n    total = math.factorial(n)\nprint(total)",
    "split": "```\nimport math\n```\nthen\n```\nprint(math.factorial(2))\n```\ngives\n```\ntensor([2.])\n```",
    "with a workaround": f"```python\n{SCRIPT}```\nThis works:\n```python\nimport math\nprint(3)\n```",
    "after a template": f"<!--\n```python\nimport example\n```\n-->\n```python\n{SCRIPT}```",
    "with its traceback": f'```\n{SCRIPT}Traceback (most recent call last):\n  File "x"\nValueError: no\n```',
    "prompts": "```\nPython 3.11.1 (main)\n>>> import math\n>>> math.factorial(2)\n2\n>>> exit()\n```",
    "bare prompts": ">>> import math\n>>> math.factorial(2)\n2\n\nThat is wrong.",
    "prompts, with a slip": "```\n>>> mth\nTraceback (most recent call last):\nNameError: name 'mth'\n>>> import math\n>>> math.factorial(2)\n```",
    "ipython": "```\nIn [1]: import math\n\nIn [2]: %time math.factorial(\n   ...:   2)\nOut[2]: 2\n```",
    "notebook": f"```python\n!pip install numpy\n%matplotlib inline\n{SCRIPT}```",
    "python -c": '```console\n$ python -c "import math; print(math.factorial(2))"\n2\n```',
    "cat": f"```\n$ cat bug.py\n{SCRIPT}$ python bug.py\n2\n```",
    "here-document": f"```sh\npython - <<'EOF'\n{SCRIPT}EOF\n```",
    "set-up first": "```python\nN = 2\n```\nthen\n```python\nimport math\nprint(math.factorial(N))\n```",
    "closed on its last line": f"```python\n{SCRIPT.strip()}```\nIt is wrong.\n```\n2\n```",
    "output in the fence": f"```\n{SCRIPT}\n<Total: 2 of 'them'>\n```",
    "with an arrow": "```\n>>> import math\n>>> math.factorial(2)  <--- this one\n2\n```",
    "python 2": "```\nimport math\nprint math.factorial(2)\n```",
    "in a sentence": "Why does `math.factorial(2)` do that? See `factorial()`.",
    "a prompt on every line": "```\n>>> import math\n>>> for n in [2]:\n>>>     print(math.factorial(n))\n```",
    "no prompt on its second line": "```\n>>> import math\n>>> math.factorial(\n      2)\n2\n```",
    "curly quotes": "```\nimport math\nprint(len(“ab”))\n```",
}
COLLECT_ENV = """
PyTorch version: 2.1.0+cu118
Python version: 3.10.12 (main, Jun 11 2023) [GCC 11.4.0] (64-bit runtime)
[pip3] numpy==1.24.1
[pip3] torchvision==0.16.0+cu118
[conda] mkl                       2023.1.0         h213fc3f_46343
"""


def recipe(text, **overrides):
    return assemble(read_markdown(text), overrides=overrides)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_each_way_of_pasting_gives_a_script_that_does_the_same(form, save, capsys):
    read = recipe(save(FORMS[form]))
    exec(read.script, {})
    assert capsys.readouterr().out == "2\n"


@pytest.mark.parametrize(
    ("pasted", "package", "version", "python", "pins"),
    [
        (
            COLLECT_ENV,
            "torch",
            "2.1.0",
            "3.10",
            {"numpy": "1.24.1", "torchvision": "0.16.0", "mkl": "2023.1.0", "cuda": "11.8"},
        ),
        (
            "```\nPackage  Version\n-------  -----\nnumpy    1.26.4\nPandas   2.2.0\n```",
            "pandas",
            "2.2.0",
            None,
            {"numpy": "1.26.4"},
        ),
        (
            "```\n    python: 3.9.7 (default)\n   sklearn: 1.3.0\n     scipy: 1.11.1\n```",
            "scikit-learn",
            "1.3.0",
            "3.9",
            {"scipy": "1.11.1"},
        ),
        ("```\npip install -U torch==1.10.0 -f https://host/whl\n```", "torch", "1.10.0", None, {}),
        ("- PyTorch Version (e.g., 1.0): 1.6.0\n- Python version: 3.7", "torch", "1.6.0", "3.7", {}),
        ("### NetworkX version\n\n3.2.1\n\n### Python version\n\n3.11", "networkx", "3.2.1", "3.11", {}),
    ],
)
def test_versions_are_read_from_what_reporters_paste(pasted, package, version, python, pins):
    hints = recipe(f"```python\n{SCRIPT}```\n{pasted}", package=package).hints
    assert (hints.version, hints.python, hints.pins) == (version, python, pins)


def test_only_known_imports_become_installs():
    read = recipe("```python\nimport torch, sklearn, PIL.Image, my_helper, reqeusts\n```", package="torch")
    assert read.hints.packages == ("scikit-learn", "pillow")


def test_a_sentence_about_pip_installs_nothing():
    assert recipe(f"I ran pip install on my laptop\n```python\n{SCRIPT}```").hints.packages == ()


def test_customary_imports_are_added_and_said():
    read = recipe("```python\nprint(np.ones(2))\n```")
    assert read.script.startswith("import numpy as np\n")
    assert "Assumed `import numpy as np`." in map(say, read.hints.notes)


def test_the_end_of_a_chained_traceback_is_the_symptom():
    chain = (
        "Traceback (most recent call last):\n  File 'a'\nKeyError: 1\n\nDuring handling of the above exception:\n\n"
        "Traceback (most recent call last):\n  File 'a'\nlib.errors.Unfeasible: no tree"
    )
    hints = recipe(f"```python\n{SCRIPT}```\n```\n{chain}\n```").hints
    assert (hints.exception, hints.message) == ("Unfeasible", "no tree")


def test_a_report_with_no_code_shows_how_to_add_some():
    with pytest.raises(BadInput, match="No script was found") as error:
        recipe("It is broken, see the screenshot.\n```\nnumpy==1.2\n```")
    assert "```python" in error.value.example


PIECES = [
    "```",
    "```python",
    "```yaml",
    "~~~",
    ">>> ",
    "... ",
    "> ",
    "    ",
    "\n",
    "\n\n",
    "\r\n",
    "import a",
    "a(",
    ")",
    "<!--",
    "-->",
]
PIECES += [
    "<pre>",
    "/repro",
    " x=1",
    "In [1]: ",
    "$ python -c '",
    "'",
    "`",
    "ValueError: x",
    "pip install ",
    "\x00",
    "script: ",
    "%timeit ",
    "Out[1]: ",
    "should be ",
    "### Expected",
    "on 1.2",
    '"""',
    "# ",
    "print ",
]


@settings(max_examples=sample(400))
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=25).map("".join))
def test_any_text_gives_a_recipe_or_a_clear_error(text):
    try:
        read = recipe(text)
    except BadInput as error:
        assert str(error)
    else:
        assert read.script.strip()


@given(
    st.lists(
        st.sampled_from(["Thanks.", "It used to work!", "### Versions", "- a list", "> import quoted"]), max_size=6
    )
)
def test_prose_around_the_code_changes_nothing(prose):
    around = "\n\n".join(prose)
    assert recipe(f"{around}\n\n```python\n{SCRIPT}```\n\n{around}").script == SCRIPT


@pytest.mark.parametrize(
    "test",
    [
        "def test_it():\n    assert 1 == 2",
        "def test_it(n=1):\n    assert n == 2\n\nLIMIT = 3",
        "class TestIt:\n    def test_it(self):\n        assert 1 == 2",
        "class It(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1, 2)",
    ],
)
def test_a_pasted_test_is_called(test):
    read = recipe(f"```python\nimport unittest\n{test}\n```")
    assert (
        "AssertionError" in subprocess.run([sys.executable, "-c", read.script], capture_output=True, text=True).stderr
    )
    assert "at the script's end" in say(read.hints.notes[0])


@pytest.mark.parametrize("code", ["def test(n):\n    pass\ntest(1)\n", "@math.jit\ndef test(n):\n    pass\n"])
def test_a_script_that_acts_by_itself_is_left_alone(code):
    assert recipe(f"```python\nimport math\n{code}```").script == f"import math\n{code}"


def test_a_pasted_test_that_needs_arguments_is_refused():
    with pytest.raises(BadInput, match="never calls it"):
        recipe("```python\nimport math\ndef test_it(tmp_path):\n    assert tmp_path\n```")


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared reports")
def test_the_shared_reports():
    texts = {file.stem: file.read_text() for file in (SHARED / "reports").glob("*.md")}
    for name in ("issue-form", "repl", "ipython", "indented"):
        script = recipe(texts[name]).script
        assert parse(script) and "minimum_spanning_arborescence" in script
    assert command_line(texts["email-reply"]) is None
    hints = recipe(texts["issue-form"]).hints
    assert (hints.version, hints.python, hints.exception) == ("3.2.1", "3.11", "TypeError")


def test_a_traceback_pasted_with_its_colours_is_read():
    assert recipe(f"```python\n{SCRIPT}```\n```\n\x1b[31mTypeError\x1b[0m: no\n```").hints.exception == "TypeError"


@pytest.mark.parametrize(
    "text",
    [INDENTED, f"!pip install numpy\n{SCRIPT}", ">>> import math\n>>> math.factorial(2)\n2\n"],
    ids=["indented", "magic", "prompts"],
)
def test_a_python_file_may_hold_what_was_pasted_into_it(text, capsys):
    exec(assemble(read_text("bug.py", text)).script, {})
    assert capsys.readouterr().out == "2\n"


def test_a_python_file_with_a_fault_of_its_own_is_left_for_python_to_report():
    assert assemble(read_text("bug.py", "import math\nfor (\nprint(1)\n")).script == "import math\nfor (\nprint(1)\n"


def test_a_parametrised_test_is_called_with_each_case(capsys):
    marks = '@pytest.mark.parametrize("a, b", [(1, 2), pytest.param(3, 4, id="x")])\n@pytest.mark.parametrize("c", range(2))'
    exec(assemble(read_text("t.py", f"import pytest\n{marks}\ndef test_it(a, b, c):\n    print(a + b + c)")).script, {})
    assert capsys.readouterr().out.split() == ["3", "4", "7", "8"]


def test_a_script_that_imports_one_package_is_about_it_but_a_stranger_never_chooses_an_install():
    draft = read_text("bug.py", "import os, zipp\nzipp.Path(os.devnull)")
    assert assemble(draft).package == "zipp"
    assert assemble(read_text("bug.py", "import reqeusts"), project="lib").package is None


def test_a_correction_in_a_later_comment_is_read_first():
    draft = read_markdown("```python\nimport math\nmath.fctorial(2)\n```", later=[f"Sorry:\n```python\n{SCRIPT}```"])
    read = assemble(draft)
    assert read.script == read.hints.claims.readings[0].script == SCRIPT


def test_code_may_stand_in_the_title_or_in_an_attachment():
    assert "math.sqrt(-1)" in assemble(read_markdown("It raises.", title="`math.sqrt(-1)` fails")).script
    assert assemble(read_markdown("See the file.", files={"bug.py": SCRIPT})).script == SCRIPT


def test_the_newest_version_named_is_the_reporters_and_an_older_one_is_good_unless_it_shares_the_bug():
    hints = recipe(f"```python\n{SCRIPT}```\nFine on 1.2. I see it on 1.3 too, and with lib 1.4.", package="lib").hints
    assert (hints.version, hints.claims.good_versions) == ("1.4", ("1.2",))


@pytest.mark.parametrize("line", ["> /repro", "> quoted\n/repro", "- > /repro", ">> /repro"])
def test_a_quoted_command_is_none(line):
    assert command_line(line) is None


def test_an_import_that_only_a_later_block_has_is_assumed_for_an_earlier_one():
    read = recipe("```python\nsize = np.ones(2)\n```\nAnd:\n```python\nimport numpy as np\nprint(np.ones(3))\n```")
    assert read.hints.claims.readings[0].script.startswith("import numpy as np\nsize")


@pytest.mark.parametrize(
    ("title", "complaints"), [("Unexpected exception", ("fails",)), ("Unexpected warning", ("warns",))]
)
def test_what_is_unexpected_is_not_asked_for(title, complaints):
    recipe = assemble(read_markdown("```python\nimport lib\nlib.area(3)\n```", title=title))
    assert recipe.hints.claims.complaints == complaints


@pytest.mark.parametrize(("said", "role"), [("It ran on 1.5.3.", "actual"), ("On 1.5.3:", "expected")])
def test_a_block_is_a_good_versions_only_if_that_sentence_leads_into_it(said, role):
    text = f"{said}\n```python\nimport lib\nlib.area(3)\n```\n```\nValueError: odd\n```\nlib version: 2.0.0"
    claims = assemble(read_markdown(text)).hints.claims
    assert ([error.role for error in claims.errors], claims.good_versions) == ([role], ("1.5.3",))
