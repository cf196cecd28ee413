"""The provider for a cluster that the user supplies with --kubeconfig and --registry."""

from dataclasses import dataclass
from pathlib import Path

from testbed import packages
from testbed.cluster import KubernetesCluster
from testbed.process import ToolingError
from testbed.registry import RemoteRegistry


@dataclass(frozen=True)
class ExternalClusterProvider:
    """A ClusterProvider that never creates or deletes its cluster."""

    kubeconfig: Path
    registry: str
    name: str = "external"

    def __post_init__(self) -> None:
        # If the file is missing, kubectl falls back to localhost or to the in-cluster configuration.
        if not self.kubeconfig.is_file():
            raise ToolingError(f"--kubeconfig: {self.kubeconfig} is not a file")

    def install_dependencies(self) -> None:
        packages.ensure_clients()

    def is_running(self) -> bool:
        return True

    def create_cluster(self) -> None:
        """Do nothing: the cluster already exists."""

    def delete_cluster(self) -> None:
        """Do nothing: the user owns the cluster."""

    def get_cluster(self) -> KubernetesCluster:
        return KubernetesCluster(self.kubeconfig, RemoteRegistry(self.registry), is_disposable=False)
