"""Installs programs from Debian and conda-forge, and logs each installation."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from testbed import locks
from testbed.paths import ROOT, TOOLS_DIRECTORY
from testbed.process import ToolingError, log_progress, run

PYTHON_SPEC = f"python={(ROOT / '.python-version').read_text().strip()}"
KUBERNETES_VERSION = "1.34.3"
CLIENT_VERSIONS = {"kubernetes-client": KUBERNETES_VERSION, "kubernetes-helm": "4.2.0"}


def ensure_clients() -> None:
    """Install kubectl and helm, unless both are on PATH."""
    if not (shutil.which("kubectl") and shutil.which("helm")):
        ensure_conda_packages(CLIENT_VERSIONS)


def ensure_seaweedfs() -> Path:
    """Install SeaweedFS, an S3 server, and return the path of its executable."""
    ensure_conda_packages({"seaweedfs": "4.18"})
    return TOOLS_DIRECTORY / "bin/weed"


def ensure_conda_packages(versions: Mapping[str, str]) -> None:
    """Install the missing packages into the shared tools environment. `versions` maps names to exact versions."""
    metadata_directory = TOOLS_DIRECTORY / "conda-meta"
    with locks.acquire_lock("packages"):
        missing = [
            f"{name}=={version}"
            for name, version in versions.items()
            if not any(metadata_directory.glob(f"{name}-{version}-*.json"))
        ]
        if missing:
            install_conda_packages(TOOLS_DIRECTORY, missing)


def install_conda_packages(prefix: Path, specs: Sequence[str], *options: str) -> None:
    """Install `specs` from conda-forge into the environment at `prefix`, creating it if necessary."""
    if not shutil.which("micromamba"):
        raise ToolingError(
            f"micromamba is required to install {', '.join(specs)}. Put it on PATH and try again: "
            "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
        )
    log_progress(f"Installing from conda-forge into {prefix}: {' '.join(specs)}")
    subcommand = "install" if (prefix / "conda-meta").exists() else "create"
    channel_flags = ("--override-channels", "--channel", "conda-forge")
    run("micromamba", subcommand, "--yes", "--prefix", prefix, *channel_flags, *options, *specs)


def ensure_debian_packages(names: Iterable[str]) -> None:
    """Install the missing Debian packages. Raises ToolingError if that requires root and the caller is not root."""
    if not shutil.which("apt-get"):
        raise ToolingError("without a Docker engine, the test bed requires Debian. Start Docker and try again.")
    with locks.acquire_lock("packages"):
        listing = run("dpkg-query", "--show", "--showformat", "${Package} ${db:Status-Status}\n").stdout
        statuses = set(listing.splitlines())
        missing = [name for name in names if f"{name} installed" not in statuses]
        if not missing:
            return
        if os.geteuid() != 0:
            raise ToolingError(f"system packages are missing. As root: apt-get install {' '.join(missing)}")
        log_progress(f"Installing system packages with apt-get: {' '.join(missing)}")
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "update", env=env)
        # Without --no-remove, Debian's containerd package would replace that of an installed but stopped Docker.
        run("apt-get", "install", "--yes", "--no-remove", "--no-install-recommends", *missing, env=env)
