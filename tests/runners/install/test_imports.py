from runners.install.imports import imported_by


def test_the_imports_that_always_run_are_followed_through_packages(tmp_path):
    files = {
        "lib/__init__.py": "from . import (\n    core,  # the heart\n    extra as more,\n)\nimport os, dep.inner\n",
        "lib/core.py": "from .deep.leaf import name\ndef later():\n    import lib.lazy\n",
        "lib/deep/__init__.py": "",
        "lib/deep/leaf.py": "from ..last import *\n",
        **dict.fromkeys(["lib/extra.py", "lib/last.py", "dep/__init__.py", "dep/inner.py", "single.py"], ""),
    }
    for path, text in {**files, "lib/lazy.py": "", "dep/other.py": ""}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert sorted(imported_by("import lib as l\nfrom single import x\nimport absent", lambda _: tmp_path)) == sorted(
        files
    )
