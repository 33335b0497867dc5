from pathlib import Path

import pytest

from runners.contract import Environment
from runners.install.installed import Installed
from runners.install.missing import asked_for

NOTHING = Installed(Path("/nowhere/bin/python"), "3.11", (), ())


def names(result):
    return sorted(package.name for package in result.packages)


@pytest.mark.parametrize(
    ("error", "asked"),
    [
        ("ModuleNotFoundError: No module named 'PIL'", ["pillow"]),
        ("ModuleNotFoundError: No module named 'netCDF4'", ["netcdf4"]),
        ("ImportError: Missing optional dependency 'Jinja2'. Styling needs jinja2.", ["jinja2"]),
        ("ImportError: \nThisModel requires the PyTorch library but it was not found.", ["torch"]),
        ("RuntimeError: Either TensorFlow 2.0 or PyTorch should be installed. To install TensorFlow, read on.", ["torch"]),
        ("ImportError: as_frame=True requires pandas.", ["pandas"]),
        ("lib.errors.BackendError: run `pip install -U cftime` first", ["cftime"]),
        ("ValueError: unrecognized chunk manager dask - choose from []", ["dask"]),
        ("ImportError: needs toolz\n\nTraceback (most recent call last):\nImportError: zarr is required", ["toolz", "zarr"]),
        ("ModuleNotFoundError: No module named 'numpyy'", []),
        ("ImportError: please pip install reqeusts", []),
        ("ModuleNotFoundError: No module named 'torch.gone'", []),
        ("ValueError: this solver requires sparse input", []),
        ("UserWarning: install torch to use models", []),
        ('    raise ImportError("install torch")', []),
    ],
)  # fmt: skip
def test_what_an_error_asks_for(error, asked):
    assert asked_for(error, Environment(package="lib"), NOTHING) == asked


def test_a_chain_of_additions_is_noted_and_kept_by_a_lock(run_probe, index):
    index.add("jinja2", "1.0", "import cftime")
    index.add("cftime", "1.0")
    index.add("cftime", "2.0", on=5)
    wheel = index.add("lib", "1.0", "import jinja2")
    result = run_probe("import lib", wheel)
    assert (result.exit_code, [package.version for package in result.packages]) == (0, ["1.0"] * 3)
    assert sorted(note.split()[0] for note in result.notes) == ["cftime", "jinja2"]
    again = run_probe("import lib", wheel, environment={"lock": result.packages})
    assert (again.exit_code, again.packages) == (0, result.packages)


def test_an_error_that_the_script_outlives_counts(run_probe, index):
    index.add("pint", "1.0")
    script = "import traceback\ntry:\n    import pint\nexcept ImportError:\n    traceback.print_exc()"
    assert names(run_probe(script)) == ["pint"]


@pytest.mark.parametrize("code", ["import plugin", "raise ImportError('Use pip install lib[fancy]')"])
def test_an_unknown_name_is_installed_where_the_package_declares_it_as_an_extra(run_probe, index, code):
    for version in ("1.0", "2.0"):
        index.add("plugin", version)
    declared = run_probe("import lib", index.add("lib", "1.0", code, requires=['plugin<2; extra == "fancy"']))
    assert {package.name: package.version for package in declared.packages} == {"lib": "1.0", "plugin": "1.0"}
    assert names(run_probe("import lib", index.add("lib", "2.0", code))) == ["lib"]


def test_a_missing_module_that_is_the_reported_bug_stays_missing(run_probe, index):
    index.add("six", "1.0")
    result = run_probe(
        "import lib", index.add("lib", "1.0", "import six"), environment={"symptom": "No module named 'six'"}
    )
    assert result.raised.type == "ModuleNotFoundError"


def test_what_the_index_lacks_is_not_said_to_be_added(run_probe, index):
    result = run_probe("import zarr")
    assert (result.raised.type, result.notes) == ("ModuleNotFoundError", ())
