"""Starts, stops and connects to the Docker-free node. This module runs on the host."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable

from testbed import locks, packages
from testbed.cluster import KubernetesCluster
from testbed.node import cgroups, daemons, image_stores, layout, volumes
from testbed.node.pause_image import build_pause_image
from testbed.paths import CACHE_DIRECTORY, ROOT, SYSTEM_PATH, TOOLS_DIRECTORY
from testbed.process import ToolingError, get_last_lines, log_progress, wait_until
from testbed.registry import LoopbackRegistry

DEBIAN_PACKAGES = (
    "buildah",
    "catatonit",
    "conntrack",
    "containerd",
    "containernetworking-plugins",
    "docker-registry",
    "iproute2",
    "iptables",
    "nftables",
    "runc",
)
CONDA_PACKAGES = {
    **packages.CLIENT_VERSIONS,
    "coredns": "1.8.4",
    "etcd": "3.4.16",
    "kubernetes-node": packages.KUBERNETES_VERSION,
    "kubernetes-server": packages.KUBERNETES_VERSION,
}
INIT_LOG_FILE = layout.LOG_DIRECTORY / "init.log"


class DockerFreeProvider:
    """The ClusterProvider for Linux machines without Docker."""

    name = "node"

    def install_dependencies(self) -> None:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise ToolingError(
                "no Docker engine is available, and the Docker-free node requires root on Linux. "
                "Start Docker to get a kind cluster, or pass --kubeconfig and --registry."
            )
        cgroups.require_cgroup_v1()
        packages.ensure_conda_packages(CONDA_PACKAGES)
        packages.ensure_debian_packages(DEBIAN_PACKAGES)

    def is_running(self) -> bool:
        return locks.is_lock_held(layout.LIVENESS_LOCK)

    def create_cluster(self) -> None:
        image_stores.enforce_size_limit()
        pause_image = build_pause_image()
        log_progress("Starting a Docker-free Kubernetes node")
        layout.STATE_DIRECTORY.mkdir(mode=0o700)
        for directory in (layout.CONFIG_DIRECTORY, layout.LOG_DIRECTORY):
            directory.mkdir()
        self._start_init(f"{layout.REGISTRY_ADDRESS}/{pause_image.name}:{pause_image.tag}")

        cluster = self.get_cluster()
        self._wait_until(self._get_registry().is_available, "the registry")
        cluster.publish_image(pause_image)
        self._wait_until(lambda: _can_run_pods(cluster), "the node to become ready")

    def delete_cluster(self) -> None:
        cgroups.delete_cgroups()
        if layout.STATE_DIRECTORY.exists():
            shutil.rmtree(layout.STATE_DIRECTORY)

    def get_cluster(self) -> KubernetesCluster:
        return KubernetesCluster(layout.HOST_KUBECONFIG, self._get_registry())

    def _get_registry(self) -> LoopbackRegistry:
        return LoopbackRegistry(int(layout.REGISTRY_PORT_FILE.read_text()), layout.REGISTRY_ADDRESS)

    def _start_init(self, pause_image: str) -> None:
        node_cgroups = cgroups.create_cgroups()
        namespace_flags = ("--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts")
        with (
            socket.create_server(("127.0.0.1", 0)) as api_listener,
            socket.create_server(("127.0.0.1", 0)) as registry_listener,
            locks.acquire_lock(
                layout.LIVENESS_LOCK
            ) as liveness_lock,  # the node inherits it and holds it until it exits
            INIT_LOG_FILE.open("wb") as log,
        ):
            layout.REGISTRY_PORT_FILE.write_text(str(registry_listener.getsockname()[1]))
            arguments = (api_listener.fileno(), api_listener.getsockname()[1], registry_listener.fileno(), pause_image)
            init_command = daemons.build_module_command("init", *arguments)
            subprocess.run(
                ["setsid", "--fork", "unshare", *namespace_flags, "--mount-proc", "--kill-child", *init_command],
                preexec_fn=lambda: cgroups.join_cgroups(node_cgroups),
                pass_fds=[api_listener.fileno(), registry_listener.fileno(), liveness_lock.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={
                    "HOME": str(layout.STATE_DIRECTORY),
                    "KUBECONFIG": str(layout.NODE_KUBECONFIG),
                    "PATH": f"{TOOLS_DIRECTORY / 'bin'}:{SYSTEM_PATH}",
                    "PYTHONPATH": str(ROOT / "hack"),
                    "XDG_CACHE_HOME": str(CACHE_DIRECTORY.parent),
                },
                check=True,
            )

    def _wait_until(self, condition: Callable[[], bool], description: str) -> None:
        def is_satisfied() -> bool:
            if not self.is_running():
                raise ToolingError(f"the node stopped while starting:\n{get_last_lines(INIT_LOG_FILE.read_text())}")
            return condition()

        wait_until(is_satisfied, description)


def restart_api_server(cluster: KubernetesCluster) -> None:
    """Kill the API server, and wait until its replacement is ready."""
    layout.API_RESTART_REQUEST_FILE.touch()
    wait_until(lambda: not layout.API_RESTART_REQUEST_FILE.exists(), "the API server to be killed")
    wait_until(lambda: cluster.run_kubectl("get", "--raw=/readyz", check=False).returncode == 0, "the API server")


def _can_run_pods(cluster: KubernetesCluster) -> bool:
    if not cluster.kubeconfig.exists():
        return False
    required_objects = (f"node/{layout.NODE_NAME}", "serviceaccount/default", f"storageclass/{volumes.STORAGE_CLASS}")
    # A new node is tainted until it is ready.
    result = cluster.run_kubectl("get", *required_objects, "--output=jsonpath={.items[0].spec.taints}", check=False)
    return result.returncode == 0 and not result.stdout
