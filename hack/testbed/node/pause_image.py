"""Builds the Pod sandbox (pause) image, because the node cannot pull the one that Kubernetes publishes."""

import tarfile
from pathlib import Path

from testbed.images import LocalImage
from testbed.images.buildah import Buildah


def build_pause_image() -> LocalImage:
    return Buildah().import_archive("pause", _write_rootfs, '--entrypoint=["/catatonit", "-P"]')


def _write_rootfs(archive: Path) -> None:
    with tarfile.open(archive, "w", dereference=True) as rootfs:
        rootfs.add("/usr/bin/catatonit", "catatonit")
