"""The node's paths and network addresses."""

from testbed.paths import CACHE_DIRECTORY

NODE_NAME = "dradar"
LIVENESS_LOCK = "node-alive"

# Deleted with the cluster.
STATE_DIRECTORY = CACHE_DIRECTORY / "node"
CONFIG_DIRECTORY = STATE_DIRECTORY / "config"
PKI_DIRECTORY = STATE_DIRECTORY / "pki"
LOG_DIRECTORY = STATE_DIRECTORY / "logs"
VOLUME_DIRECTORY = STATE_DIRECTORY / "volumes"
CGROUP_LIST_FILE = STATE_DIRECTORY / "cgroups"
REGISTRY_PORT_FILE = STATE_DIRECTORY / "registry-port"
API_RESTART_REQUEST_FILE = STATE_DIRECTORY / "restart-api-server"
HOST_KUBECONFIG = STATE_DIRECTORY / "kubeconfig"
NODE_KUBECONFIG = CONFIG_DIRECTORY / "super-admin.conf"

# Reused by the next cluster.
IMAGE_STORE_DIRECTORY = CACHE_DIRECTORY / "node-images"
REGISTRY_STORE = IMAGE_STORE_DIRECTORY / "registry"
CONTAINERD_STORE = IMAGE_STORE_DIRECTORY / "containerd"

# Valid only inside the node's namespaces.
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
NODE_IP = "10.200.0.1"
POD_CIDR = "10.244.0.0/22"
SERVICE_CIDR = "10.96.0.0/16"
API_PORT = 6443
REGISTRY_PORT = 5000
REGISTRY_ADDRESS = f"localhost:{REGISTRY_PORT}"
