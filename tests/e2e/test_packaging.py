"""The wheel, the packaged chart and an installation from Git work outside the checkout."""

import os
import subprocess
import sys

import pytest

from testbed.installation import CHART
from testbed.paths import ROOT


def run_command(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def install_in_new_venv(venv_directory, requirement):
    """Install into an empty environment, where an undeclared dependency is missing. Return its bin directory."""
    run_command(sys.executable, "-m", "venv", venv_directory)
    run_command(
        venv_directory / "bin/pip",
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "hack/requirements.txt",
        requirement,
    )
    return venv_directory / "bin"


@pytest.mark.exclusive
def test_wheel_and_packaged_chart_complete_run(user, installation, upgrade_chart, tmp_path):
    run_command(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    bin_directory = install_in_new_venv(tmp_path / "env", next(tmp_path.glob("*.whl")))
    assert "--wind-down" in run_command(bin_directory / "dradar-operator", "--help", cwd=tmp_path)
    user.cluster.run_helm("package", CHART, "--destination", tmp_path)
    installation.install_chart(chart=next(tmp_path.glob("*.tgz")))

    user.apply_run()
    env = {**user.cluster.env, "PATH": f"{bin_directory}{os.pathsep}{user.cluster.env['PATH']}"}
    output = run_command("kubectl", "dradar", "status", "r", "--watch", "-n", user.namespace, env=env, cwd=tmp_path)
    assert "1 of 1 graded" in output


@pytest.mark.thorough
def test_cli_installs_from_git_url(user, tmp_path):
    bin_directory = install_in_new_venv(tmp_path / "env", f"git+{ROOT.as_uri()}")
    output = run_command(
        bin_directory / "kubectl-dradar", "status", "-n", user.namespace, env=user.cluster.env, cwd=tmp_path
    )
    assert output == f"No runs in namespace {user.namespace}.\n"
