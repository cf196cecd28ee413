"""A daemon that provides the default StorageClass: a pool of local volumes that are recycled on release."""

import contextlib
import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from testbed.node import cgroups, layout
from testbed.process import run

STORAGE_CLASS = "standard"
POOL_SIZE = 16
VOLUME_SIZE = "2g"


def provision_volumes() -> None:
    """Create the StorageClass and its volumes, then recycle released volumes indefinitely."""
    names = [f"local-{number}" for number in range(POOL_SIZE)]
    for name in names:
        _mount_empty_volume(name)
    manifests = [_build_storage_class(), *map(_build_volume, names)]
    run("kubectl", "create", "--validate=false", "--filename=-", input="\n".join(map(json.dumps, manifests)))
    while True:  # the API server eventually closes every watch
        _recycle_released_volumes(names)
        time.sleep(0.5)


@contextlib.contextmanager
def fill_volume(name: str) -> Iterator[None]:
    """Fill the volume `name` for the duration of the context.

    This runs on the host, because tmpfs pages that a Pod writes count against that Pod's memory limit.
    """
    padding_file = cgroups.find_node_root() / layout.VOLUME_DIRECTORY.relative_to("/") / name / "padding"
    try:
        with contextlib.suppress(OSError), padding_file.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 22)):
                pass
        yield
    finally:
        padding_file.unlink()


def _mount_empty_volume(name: str) -> None:
    """Mount a separate filesystem for the volume, so that a test can fill it."""
    options = f"size={VOLUME_SIZE},mode=755"
    run("mount", "--mkdir", "--types=tmpfs", "-o", options, "tmpfs", layout.VOLUME_DIRECTORY / name)


def _recycle_released_volumes(volume_names: list[str]) -> None:
    output_format = r'jsonpath={.metadata.name} {.status.phase} {.spec.claimRef.uid}{"\n"}'
    watch_command = ("kubectl", "get", "persistentvolumes", "--watch", "--output", output_format)
    with subprocess.Popen(watch_command, stdout=subprocess.PIPE, text=True) as watch:
        for event in watch.stdout or ():
            match event.split():
                case [name, "Released", claim_uid] if name in volume_names:
                    _recycle_volume(name, claim_uid)


def _recycle_volume(name: str, claim_uid: str) -> None:
    # The event may be stale, in which case the volume may already hold another claim's files.
    volume = f"persistentvolume/{name}"
    if run("kubectl", "get", volume, "--output=jsonpath={.spec.claimRef.uid}", check=False).stdout == claim_uid:
        run("umount", "--lazy", layout.VOLUME_DIRECTORY / name)
        _mount_empty_volume(name)
        run("kubectl", "patch", volume, "--type=merge", '--patch={"spec": {"claimRef": null}}', check=False)


def _build_storage_class() -> dict[str, Any]:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {
            "name": STORAGE_CLASS,
            "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
        },
        "provisioner": "kubernetes.io/no-provisioner",
    }


def _build_volume(name: str) -> dict[str, Any]:
    node_requirement = {"key": "kubernetes.io/hostname", "operator": "In", "values": [layout.NODE_NAME]}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": STORAGE_CLASS,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Ti"},  # nominal, so that any claim fits
            "local": {"path": str(layout.VOLUME_DIRECTORY / name)},  # unlike hostPath, a local volume honours fsGroup
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [node_requirement]}]}},
        },
    }


if __name__ == "__main__":
    provision_volumes()
