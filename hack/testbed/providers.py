"""The interface of a cluster provider, and the selection of one: kind, the Docker-free node or an external cluster."""

import argparse
from pathlib import Path
from typing import Protocol

from testbed.cluster import KubernetesCluster
from testbed.external_cluster import ExternalClusterProvider
from testbed.images import docker
from testbed.kind import KindProvider
from testbed.node.provider import DockerFreeProvider
from testbed.process import ToolingError


class ClusterProvider(Protocol):
    """Creates and deletes one type of cluster."""

    @property
    def name(self) -> str:
        """The prefix of this provider's lock and marker files."""

    def install_dependencies(self) -> None:
        """Install the programs that the provider requires."""

    def is_running(self) -> bool: ...

    def create_cluster(self) -> None:
        """Create a cluster, and return when it can run Pods."""

    def delete_cluster(self) -> None:
        """Delete everything that `create_cluster` created, even if it failed midway."""

    def get_cluster(self) -> KubernetesCluster: ...


def add_cluster_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --kubeconfig, --registry and --keep, the arguments of `open_cluster`."""
    group = parser.add_argument_group("cluster", "By default, a local cluster is created and deleted afterwards.")
    group.add_argument("--kubeconfig", type=Path, metavar="FILE", help="use an external cluster; requires --registry")
    group.add_argument("--registry", metavar="PREFIX", help="the registry from which the external cluster pulls images")
    group.add_argument("--keep", action="store_true", help="leave the local cluster running")


def choose_provider(kubeconfig: Path | str | None = None, registry: str | None = None) -> ClusterProvider:
    """Return the external provider if both arguments are given, and a local provider if neither is.

    $KUBECONFIG and ~/.kube/config are ignored, because they may point at a production cluster.
    """
    if kubeconfig and registry:
        return ExternalClusterProvider(Path(kubeconfig).expanduser().resolve(), registry)
    if kubeconfig is not None or registry is not None:
        raise ToolingError("an external cluster requires both --kubeconfig and --registry")
    node = DockerFreeProvider()
    return node if node.is_running() or not docker.is_available() else KindProvider()
