"""A requirement that carries an environment marker must parse."""

from packaging.requirements import Requirement

parsed = Requirement("demo>=1; os_name == 'posix'")
assert str(parsed.marker) == 'os_name == "posix"'
