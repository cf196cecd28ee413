"""Reads the project's version from pyproject.toml, and pins the versions of its dependencies."""

import json
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from testbed.paths import ROOT
from testbed.process import log_progress, run

DEVELOPMENT_REQUIREMENTS = ROOT / "hack/requirements.txt"
RUNTIME_REQUIREMENTS = ROOT / "images/operator/requirements.txt"


def read_project_version() -> str:
    return str(_read_pyproject()["project"]["version"])


def write_requirements() -> None:
    """Resolve the newest allowed dependencies, and write both requirements files."""
    pyproject = _read_pyproject()
    dependencies = pyproject["project"]["dependencies"]
    _write_pins(DEVELOPMENT_REQUIREMENTS, *dependencies, *pyproject["dependency-groups"]["dev"])
    # The constraint gives the image the same versions that the tests use.
    _write_pins(RUNTIME_REQUIREMENTS, *dependencies, f"--constraint={DEVELOPMENT_REQUIREMENTS}")


def _write_pins(file: Path, *pip_arguments: str) -> None:
    resolve_command = ("install", "--quiet", "--dry-run", "--ignore-installed", "--report=-")
    report = json.loads(run(sys.executable, "-m", "pip", *resolve_command, *pip_arguments).stdout)
    versions = {
        re.sub(r"[-_.]+", "-", package["metadata"]["name"]).lower(): package["metadata"]["version"]
        for package in report["install"]
    }
    lines = [f"{name}=={version}\n" for name, version in sorted(versions.items())]
    file.write_text("# Written by hack/pin from pyproject.toml.\n" + "".join(lines))
    log_progress(f"Pinned {len(lines)} packages in {file.relative_to(ROOT)}")


def _read_pyproject() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text())
