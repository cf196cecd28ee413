"""The cluster's certificates and kubeconfigs, made by kubeadm."""

import yaml

from testbed import packages
from testbed.node import layout
from testbed.process import run


def create(host_port: int) -> None:
    """Write the PKI, a kubeconfig for the node, and one for the host, whose way in is `host_port`."""
    api = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    init = {
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": layout.NODE_IP, "bindPort": layout.API_PORT},
        "nodeRegistration": {"criSocket": f"unix://{layout.CONTAINERD_SOCKET}"},
    }
    cluster = {
        "kind": "ClusterConfiguration",
        "clusterName": layout.NAME,
        "kubernetesVersion": packages.KUBERNETES_VERSION,
        "certificatesDir": str(layout.PKI),
        "encryptionAlgorithm": "ECDSA-P256",  # RSA keys would take seconds
        "networking": {"serviceSubnet": layout.SERVICE_NETWORK},
        "apiServer": {"certSANs": ["127.0.0.1"]},
    }
    config = layout.CONFIG / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all([api | init, api | cluster]))
    phase = ("kubeadm", "init", "phase")
    run(*phase, "certs", "all", "--config", config)
    run(*phase, "kubeconfig", "super-admin", "--config", config, "--kubeconfig-dir", layout.CONFIG)

    kubeconfig = yaml.safe_load(layout.NODE_KUBECONFIG.read_text())
    kubeconfig["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{host_port}"
    layout.HOST_KUBECONFIG.touch(0o600)
    layout.HOST_KUBECONFIG.write_text(yaml.safe_dump(kubeconfig))
