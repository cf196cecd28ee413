"""The provider for a kind cluster. It adds a registry, because `kind load` gives an image no pullable digest."""

import os
import platform
import shutil
from pathlib import Path

from pytest_kind import KindCluster

from testbed import packages
from testbed.cluster import KubernetesCluster
from testbed.paths import CACHE_DIRECTORY
from testbed.process import log_progress, run, wait_until
from testbed.registry import LoopbackRegistry

KIND_VERSION = "v0.31.0"
CLUSTER_NAME = "dradar"
NODE_CONTAINER = f"{CLUSTER_NAME}-control-plane"
REGISTRY_CONTAINER = f"{CLUSTER_NAME}-registry"
REGISTRY = LoopbackRegistry(port=5001, address_in_cluster="localhost:5001")
KUBECONFIG = CACHE_DIRECTORY / "kind.kubeconfig"


class KindProvider:
    """The ClusterProvider for machines with a Docker engine."""

    name = "kind"

    def __init__(self) -> None:
        self._executable = Path(shutil.which("kind") or CACHE_DIRECTORY / f"kind-{KIND_VERSION}")

    def install_dependencies(self) -> None:
        packages.ensure_clients()
        if not self._executable.exists():
            log_progress(f"Downloading kind {KIND_VERSION} to {self._executable}")
            # By default, pytest-kind downloads a kind release from 2022, and only for amd64.
            architecture = "arm64" if platform.machine() in ("arm64", "aarch64") else "amd64"
            release_url = f"https://github.com/kubernetes-sigs/kind/releases/download/{KIND_VERSION}"
            os.environ.setdefault("KIND_DOWNLOAD_URL", f"{release_url}/kind-{platform.system().lower()}-{architecture}")
            self._build_kind_cluster().ensure_kind()

    def is_running(self) -> bool:
        running_containers = run("docker", "ps", "--format={{.Names}}").stdout.split()
        return KUBECONFIG.exists() and {NODE_CONTAINER, REGISTRY_CONTAINER} <= set(running_containers)

    def create_cluster(self) -> None:
        self._build_kind_cluster().create()
        publish_flag = f"--publish=127.0.0.1:{REGISTRY.port}:5000"
        run("docker", "run", "--detach", "--network=kind", publish_flag, "--name", REGISTRY_CONTAINER, "registry:2")
        hosts_file = f"/etc/containerd/certs.d/{REGISTRY.address_in_cluster}/hosts.toml"
        write_command = ("docker", "exec", "--interactive", NODE_CONTAINER, "install", "-D", "/dev/stdin", hosts_file)
        run(*write_command, input=f'[host."http://{REGISTRY_CONTAINER}:5000"]\n')
        wait_until(REGISTRY.is_available, "the registry")
        self.get_cluster().run_kubectl("wait", "nodes", "--all", "--for=condition=Ready", "--timeout=120s")

    def delete_cluster(self) -> None:
        run("docker", "rm", "--force", "--volumes", REGISTRY_CONTAINER, check=False)
        if KUBECONFIG.exists():
            self._build_kind_cluster().delete()
            KUBECONFIG.unlink(missing_ok=True)

    def get_cluster(self) -> KubernetesCluster:
        return KubernetesCluster(KUBECONFIG, REGISTRY)

    def _build_kind_cluster(self) -> KindCluster:
        image = f"kindest/node:v{packages.KUBERNETES_VERSION}"
        return KindCluster(CLUSTER_NAME, kubeconfig=KUBECONFIG, image=image, kind_path=self._executable)
