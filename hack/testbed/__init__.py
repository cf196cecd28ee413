"""Provides a real Kubernetes cluster with the project's images, for the tests, the demo and the benchmark."""

from testbed import images
from testbed.cluster import KubernetesCluster
from testbed.lifecycle import open_cluster
from testbed.process import ToolingError
from testbed.providers import add_cluster_arguments

__all__ = ["KubernetesCluster", "ToolingError", "add_cluster_arguments", "images", "open_cluster"]
