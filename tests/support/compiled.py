"""A package with native code, its history and its wheels. Its "compiler" turns native.c into lib/_C.py."""

import platform
import sys

TAG = "cp{0}{1}-cp{0}{1}-manylinux_2_17_{2}".format(*sys.version_info[:2], platform.machine())
BACKEND = f"""\
import glob, os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "lib-9.0-{TAG}.whl", "lib-9.0.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for file in glob.glob("lib/*.py"):
            wheel.write(file)
        wheel.write("native.c", "lib/_C.py")
        wheel.writestr(info + "/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 9.0\\n")
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {TAG}\\n")
        wheel.writestr(info + "/RECORD", "".join(each + ",,\\n" for each in [*wheel.namelist(), info + "/RECORD"]))
    return name
"""
INIT = "from lib import _C\nfrom lib.ops import double\n"


def ops(body="x * _C.FACTOR"):
    return {"lib/ops.py": f"from lib import _C\n\n\ndef double(x):\n    return {body}\n"}


def native(factor=2, more=""):
    return {"native.c": f"FACTOR = {factor}\n{more}"}


WRONG = ops("x * _C.FACTOR + 1")


class Project:
    def __init__(self, repository, index):
        self.repository, self.index, self.files = repository, index, {}
        build_system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        self.first = self.commit(
            {"pyproject.toml": build_system, "backend.py": BACKEND, "lib/__init__.py": INIT, **ops(), **native()}
        )

    def commit(self, files, subject="Change"):
        self.files |= files
        return self.repository.commit(subject, files)

    def pad(self, count):
        """Commits without effect, of Python and of native code in turn. Returns the native ones."""
        labels = []
        for number in range(count):
            self.commit({f"lib/unused_{len(self.files)}.py": ""})
            labels.append(self.commit({f"kernel_{len(self.files)}.c": f"// {number}"}))
        return labels

    def release(self, version, index=None):
        shipped = {name: text for name, text in self.files.items() if name.startswith("lib/")}
        shipped["lib/_C.py"] = self.files["native.c"]
        (index or self.index).add(
            "lib", version, shipped.pop("lib/__init__.py"), module="lib/__init__", files=shipped, tag=TAG
        )
        self.repository.git("tag", f"v{version}")
