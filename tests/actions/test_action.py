import os
import subprocess

import pytest
import yaml

from tests.support.processes import ROOT

STEPS = {step["name"]: step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}


@pytest.mark.parametrize(("sysctl", "lifted"), [("echo 1", True), ("echo 0", False), ("exit 255", False)])
def test_apparmors_rule_is_lifted_only_where_it_holds(write, tmp_path, sysctl, lifted):
    for name, line in {"sysctl": sysctl, "sudo": 'echo "$@"'}.items():
        write(name, f"#!/bin/sh\n{line}\n").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.check_output(["bash", "-ec", STEPS["Allow the sandbox"]["run"]], env=path, text=True)
    assert said == "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n" * lifted
