"""Substitutes for the official base images, for machines that reach Debian and conda-forge but no image registry."""

import shlex
import shutil
from pathlib import Path

from testbed import packages
from testbed.process import ToolingError, run

SUITE = "bookworm"
IMAGE_NAME = f"debian:{SUITE}-slim"

_DPKG_CONFIG = """\
path-exclude=/usr/share/doc/*
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
path-include=/usr/share/doc/*/copyright
force-unsafe-io
"""

_MMDEBSTRAP_FLAGS = (
    "--variant=apt",
    "--include=debian-archive-keyring",
    '--aptopt=Acquire::Languages "none"',
    '--aptopt=DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb /var/cache/apt/*.bin"; }',
    # With --dpkgopt, mmdebstrap pipes each package through a Python filter, which doubles its CPU time.
    f'--extract-hook=printf %s {shlex.quote(_DPKG_CONFIG)} >"$1/etc/dpkg/dpkg.cfg.d/slim"',
    '--customize-hook=cd "$1/usr/share" && find doc info locale man ! -type d ! -name copyright ! -xtype d -delete',
    '--customize-hook=rm "$1/etc/resolv.conf" "$1/etc/hostname"',
)

# Unlike the official image's, this Python is not in /usr/local, where its libraries would shadow Debian's.
_PYTHON_DOCKERFILE = """\
ARG BASE
FROM ${BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY python /opt/python
RUN ln -s /opt/python/bin/python3 /opt/python/bin/pip /usr/local/bin/ \\
 && ln -sf /etc/ssl/certs/ca-certificates.crt /opt/python/ssl/cert.pem
"""


def write_root_archive(archive: Path) -> None:
    """Write the root filesystem of the Debian image as a tar archive."""
    run("mmdebstrap", *_MMDEBSTRAP_FLAGS, SUITE, archive, *_list_apt_sources())


def write_python_context(context_directory: Path, version: str) -> None:
    """Write a build context, with its Dockerfile, that adds conda-forge's Python to the Debian image."""
    prefix = context_directory / "python"
    packages.install_conda_packages(prefix, [f"python={version}", "pip"], "--relocate-prefix=/opt/python", "--no-pyc")
    shutil.rmtree(prefix / "conda-meta")
    (context_directory / "Dockerfile").write_text(_PYTHON_DOCKERFILE)


def _list_apt_sources() -> list[str]:
    """Return the host's Debian sources for SUITE, without those of other vendors."""
    command = ("apt-get", "indextargets", "--format=deb $(REPO_URI) $(RELEASE) main")
    filters = ("Origin: Debian", "Component: main", "Identifier: Packages")
    if not run(*command, *filters).stdout:
        run("apt-get", "update")
    sources = sorted({line for line in run(*command, *filters).stdout.splitlines() if f" {SUITE}" in line})
    if not sources:
        raise ToolingError(f"without Docker, the base image needs Debian {SUITE} among the host's APT sources")
    return sources
