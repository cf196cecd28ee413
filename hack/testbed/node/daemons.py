"""The node's daemons. Each `configure_*` function writes any configuration files and returns the command line."""

import json
import sys
from pathlib import Path

from testbed.node import layout

Command = list[str]
_KUBECONFIG_FLAG = f"--kubeconfig={layout.NODE_KUBECONFIG}"
_CA_FILE = layout.PKI_DIRECTORY / "ca.crt"


def build_module_command(module_name: str, *arguments: int | str) -> Command:
    """Return the command line that runs a module of this package."""
    return [sys.executable, "-P", "-m", f"{__package__}.{module_name}", *map(str, arguments)]


def configure_etcd() -> Command:
    # /run is a tmpfs: the data need not outlive the node, and fsync on a disk is slow.
    return ["etcd", "--data-dir=/run/etcd"]


def configure_api_server() -> Command:
    return [
        "kube-apiserver",
        f"--advertise-address={layout.NODE_IP}",
        f"--secure-port={layout.API_PORT}",
        f"--service-cluster-ip-range={layout.SERVICE_CIDR}",
        "--etcd-servers=http://127.0.0.1:2379",
        "--authorization-mode=RBAC",
        # These two flags let a test add scheduling gates to Pods, as Kueue's webhook does.
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        f"--client-ca-file={_CA_FILE}",
        f"--tls-cert-file={layout.PKI_DIRECTORY}/apiserver.crt",
        f"--tls-private-key-file={layout.PKI_DIRECTORY}/apiserver.key",
        f"--kubelet-client-certificate={layout.PKI_DIRECTORY}/apiserver-kubelet-client.crt",
        f"--kubelet-client-key={layout.PKI_DIRECTORY}/apiserver-kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        f"--service-account-key-file={layout.PKI_DIRECTORY}/sa.pub",
        f"--service-account-signing-key-file={layout.PKI_DIRECTORY}/sa.key",
    ]


def configure_controller_manager() -> Command:
    return [
        "kube-controller-manager",
        _KUBECONFIG_FLAG,
        "--leader-elect=false",
        f"--root-ca-file={_CA_FILE}",
        f"--service-account-private-key-file={layout.PKI_DIRECTORY}/sa.key",
        "--flex-volume-plugin-dir=/run/volume-plugins",
        "--pvclaimbinder-sync-period=2s",  # by default, binding a claim takes up to 15 s
    ]


def configure_scheduler() -> Command:
    return ["kube-scheduler", _KUBECONFIG_FLAG, "--leader-elect=false"]


def configure_kube_proxy() -> Command:
    # Zero stops kube-proxy from changing these two host settings.
    host_flags = ("--conntrack-max-per-core=0", "--oom-score-adj=0")
    return ["kube-proxy", _KUBECONFIG_FLAG, f"--cluster-cidr={layout.POD_CIDR}", *host_flags]


def configure_kubelet() -> Command:
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": str(_CA_FILE)}},
        "containerRuntimeEndpoint": f"unix://{layout.CONTAINERD_SOCKET}",
        "clusterDNS": [layout.NODE_IP],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "maxPods": 500,
        "serializeImagePulls": False,
        "registryPullQPS": 0,
        "volumePluginDir": "/run/volume-plugins",
        # The node must not manage the host's swap, disk space or OOM scores.
        "failSwapOn": False,
        "evictionHard": {"imagefs.available": "0%", "nodefs.available": "0%"},
        "imageGCHighThresholdPercent": 100,
        "oomScoreAdj": 0,
    }
    config_file = _write_config("kubelet.json", json.dumps(config))
    return ["kubelet", _KUBECONFIG_FLAG, f"--config={config_file}", f"--node-ip={layout.NODE_IP}"]


def configure_containerd(pause_image: str | None) -> Command:
    """If `pause_image` is None, disable the CRI plugin."""
    bridge = {
        "type": "bridge",
        "isDefaultGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local", "subnet": layout.POD_CIDR},
    }
    cni_config = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
    cni_file = _write_config("cni/pods.conflist", json.dumps(cni_config))
    cri_plugin = "io.containerd.grpc.v1.cri"
    disabled_plugins = ["io.containerd.internal.v1.opt", *([] if pause_image else [cri_plugin])]
    config = f"""
        version = 2
        root = "{layout.CONTAINERD_STORE}"
        disabled_plugins = {json.dumps(disabled_plugins)}

        [plugins."{cri_plugin}"]
        sandbox_image = "{pause_image or ""}"
        restrict_oom_score_adj = true  # lowering a score requires a capability that sandboxed machines lack
        cni.bin_dir = "/usr/lib/cni"
        cni.conf_dir = "{cni_file.parent}"
    """
    config_file = _write_config("containerd.toml", config)
    return ["containerd", f"--config={config_file}", f"--address={layout.CONTAINERD_SOCKET}"]


def configure_coredns() -> Command:
    config = f"""
        cluster.local {{
            kubernetes {{
                kubeconfig {layout.NODE_KUBECONFIG}
            }}
        }}
        . {{
            template ANY ANY {{
                rcode NXDOMAIN
            }}
        }}
    """
    return ["coredns", f"-conf={_write_config('Corefile', config)}"]


def configure_registry() -> Command:
    config = {
        "version": "0.1",
        "http": {"addr": f"127.0.0.1:{layout.REGISTRY_PORT}"},
        "storage": {"filesystem": {"rootdirectory": str(layout.REGISTRY_STORE)}},
    }
    return ["docker-registry", "serve", str(_write_config("registry.json", json.dumps(config)))]


def _write_config(name: str, text: str) -> Path:
    file = layout.CONFIG_DIRECTORY / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file
