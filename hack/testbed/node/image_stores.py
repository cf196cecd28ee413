"""The image stores of the registry and containerd. They outlive a cluster, so the next one pulls nothing."""

import shutil
import subprocess

from testbed.node import daemons, layout
from testbed.process import can_run, log_progress, run, wait_until

# This also bounds containerd's store, which holds a compressed and an unpacked copy of the registry's images.
MAX_REGISTRY_BYTES = 4 * 2**30


def enforce_size_limit() -> None:
    """Delete both stores if the registry is too large. This costs one slow start, but needs no usage tracking."""
    blobs = layout.REGISTRY_STORE.rglob("data")
    if sum(blob.stat().st_size for blob in blobs) > MAX_REGISTRY_BYTES:
        log_progress(f"Deleting the node's image stores: the registry exceeds {MAX_REGISTRY_BYTES // 2**30} GiB")
        shutil.rmtree(layout.IMAGE_STORE_DIRECTORY)


def delete_stale_containers() -> None:
    """Delete the previous cluster's containers from containerd's store. Call this before the kubelet starts."""
    ctr = ("ctr", f"--address={layout.CONTAINERD_SOCKET}", "--namespace=k8s.io")
    with subprocess.Popen(daemons.configure_containerd(pause_image=None), stderr=subprocess.DEVNULL) as containerd:
        try:
            wait_until(lambda: can_run(*ctr, "version"), "containerd")
            if container_ids := run(*ctr, "containers", "list", "--quiet").stdout.split():
                run(*ctr, "containers", "delete", *container_ids)
        finally:
            containerd.terminate()
    shutil.rmtree(layout.CONTAINERD_STORE / "io.containerd.grpc.v1.cri", ignore_errors=True)
