"""Installs the fake services, and the operator's chart with values that point at them."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fakes import manifests
from fakes.state import GITHUB_ID, SCORING_KEY
from testbed import images
from testbed.cluster import KubernetesCluster
from testbed.paths import ROOT
from testbed.process import ToolingError, log_progress

CHART = ROOT / "charts/dradar-operator"
RELEASE = "dradar-operator"
OPERATOR_PODS = f"--selector=app.kubernetes.io/name={RELEASE}"
OPERATOR_NAMESPACE = "dradar-test-system"
FAKES_NAMESPACE = "dradar-fakes"
MODEL_KEY = "sk-fake-0123456789abcdef"
PROVIDER_URL = f"http://{manifests.SERVICE_NAME}.{FAKES_NAMESPACE}.svc:{manifests.HTTP_PORT}/provider/v1"
# Marks the namespaces that the test bed creates, so that cleanup on an external cluster deletes no others.
TEST_NAMESPACE_LABEL = "dradar.dev/trial"

_MAX_CONCURRENT_PUSHES = 2
_CODEX_CONFIG = """\
model_provider = "scripted"
chatgpt_base_url = "{url}/chatgpt"
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.scripted]
name = "fake model"
base_url = "{url}"
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
"""


@dataclass(frozen=True)
class Installation:
    cluster: KubernetesCluster
    values: Mapping[str, Any]
    image_references: Mapping[str, str] = field(default_factory=dict)
    """The reference of each image that `open_installation` published, by `DIRECTORY` or `DIRECTORY:STAGE`."""

    def publish_image(self, name: str, stage: str | None = None) -> str:
        """Build and push an image of images/, and return its reference by digest."""
        return self.cluster.publish_image(images.build_image(name, stage))

    def apply_crds(self, source_directory: Path = ROOT) -> None:
        self.cluster.run_kubectl("apply", "--server-side", "--force-conflicts", "-f", source_directory / "crds")

    def install_chart(self, chart: Path = CHART, overrides: Mapping[str, Any] | None = None) -> None:
        """Install or upgrade the release with `values` and `overrides`, and wait for the operator."""
        with tempfile.NamedTemporaryFile("w", suffix=".json") as overrides_file:
            json.dump(overrides or {}, overrides_file)
            overrides_file.flush()
            arguments = ("--namespace", OPERATOR_NAMESPACE, "--values", "-", "--values", overrides_file.name)
            self.cluster.run_helm("upgrade", "--install", RELEASE, chart, *arguments, input=json.dumps(self.values))
        self.wait_for_operator()

    def wait_for_operator(self) -> None:
        _wait_for_deployment(self.cluster, OPERATOR_NAMESPACE, RELEASE)

    def create_user_namespace(self, namespace: str, github_id: int = GITHUB_ID) -> None:
        """Create a namespace with the Secrets that the examples use, which hold fake credentials."""
        secrets = {
            "my-dradar": {"github_id": str(github_id), "scoring_key": SCORING_KEY},
            "my-codex": {"OPENAI_API_KEY": MODEL_KEY},
            "my-provider": {"key": get_provider_key(namespace)},
        }
        objects = [
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name, "namespace": namespace},
                "stringData": data,
            }
            for name, data in secrets.items()
        ]
        apply_objects(self.cluster, [_build_namespace(namespace, "baseline"), *objects])

    def create_editor_kubeconfig(self, namespace: str, output_directory: Path, role: str = "edit") -> Path:
        """Write a kubeconfig whose only permission is the ClusterRole `role` in `namespace`, and return its path."""
        apply_objects(self.cluster, build_service_account(namespace, "editor", "RoleBinding", role))
        token = self.cluster.run_kubectl("create", "token", "editor", "--namespace", namespace, "--duration=12h").stdout
        config = json.loads(self.cluster.run_kubectl("config", "view", "--minify", "--flatten", "--output=json").stdout)
        config["users"][0]["user"] = {"token": token.strip()}
        (file := output_directory / f"{namespace}.kubeconfig").write_text(json.dumps(config))
        return file


def get_provider_key(namespace: str) -> str:
    """Return the namespace's API key, by which the fake provider separates its records."""
    return f"sk-fake-{namespace}"


@contextmanager
def open_installation(
    cluster: KubernetesCluster,
    task_images: Sequence[str] = ("full",),
    extras: Sequence[str] = (),
    other_images: Sequence[str] = (),
    *,
    keep: bool = False,
) -> Iterator[Installation]:
    """Publish the images, and install the fakes and the chart. On an external cluster, uninstall unless `keep`.

    `task_images` are the stages of the fake DRadar's task image, and `extras` the optional images of the chart.
    `other_images` are only published.
    """
    if not cluster.is_disposable:
        _require_no_other_installation(cluster)
    log_progress("Building the images; the first time takes a few minutes")
    chart_names = ("operator", "sidecar", "codex", *extras)
    task_names = {stage: f"fake-task:{stage}" for stage in task_images}
    references = _publish_images(cluster, [*chart_names, "fakes", *task_names.values(), *other_images])
    task_references = {stage: references[name] for stage, name in task_names.items()}
    config_digests = cluster.registry.get_config_digests(task_references.values())
    fakes = manifests.build_manifests(FAKES_NAMESPACE, references["fakes"], task_references, config_digests)
    values = _build_values({name: references[name] for name in chart_names}, fakes)
    installation = Installation(cluster, values, references)
    try:
        log_progress("Starting the fake DRadar, model and npm services, and installing the chart")
        namespaces = [_build_namespace(FAKES_NAMESPACE, "baseline"), _build_namespace(OPERATOR_NAMESPACE, "restricted")]
        apply_objects(cluster, [*namespaces, *fakes.objects])
        installation.apply_crds()
        installation.install_chart()
        _wait_for_deployment(cluster, FAKES_NAMESPACE, manifests.SERVICE_NAME)
        yield installation
    finally:
        if not (cluster.is_disposable or keep):
            _uninstall(cluster)


def apply_objects(cluster: KubernetesCluster, objects: Sequence[Mapping[str, Any]]) -> None:
    cluster.run_kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def build_service_account(namespace: str, name: str, binding_kind: str, role: str) -> list[dict[str, Any]]:
    """Return a ServiceAccount, and a binding of kind `binding_kind` that grants it the ClusterRole `role`."""
    metadata, rbac = {"name": name, "namespace": namespace}, "rbac.authorization.k8s.io"
    binding: dict[str, Any] = {"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role}}
    binding |= {"subjects": [{"kind": "ServiceAccount", **metadata}]}
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        {"apiVersion": f"{rbac}/v1", "kind": binding_kind, "metadata": metadata, **binding},
    ]


def _publish_images(cluster: KubernetesCluster, names: Sequence[str]) -> dict[str, str]:
    with ThreadPoolExecutor(_MAX_CONCURRENT_PUSHES) as executor:
        return dict(zip(names, executor.map(cluster.publish_image, images.build_images(names)), strict=True))


def _build_values(chart_images: Mapping[str, str], fakes: manifests.FakeManifests) -> dict[str, Any]:
    fakes_peer = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": FAKES_NAMESPACE}}}
    return {
        "images": chart_images,
        "dradar": {"apiUrl": fakes.api_url, "siteUrl": fakes.site_url, "extraCa": fakes.ca_pem},
        "evidence": {"size": "1Gi"},
        "network": {"extraEgress": [{"to": [fakes_peer]}]},
        # The fake tasks are small, and dozens of their Pods must fit on a node with two CPUs.
        "taskPods": {"resources": {"requests": {"cpu": "20m", "memory": "256Mi", "ephemeral-storage": "100Mi"}}},
        "codex": {
            "config": _CODEX_CONFIG.format(url=fakes.model_url),
            "env": {"npm_config_registry": fakes.npm_url},
            "nodeUrl": f"{fakes.node_url}/latest-v24.x",
        },
    }


def _build_namespace(name: str, pod_security: str) -> dict[str, Any]:
    labels = {TEST_NAMESPACE_LABEL: "true", "pod-security.kubernetes.io/enforce": pod_security}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def _wait_for_deployment(cluster: KubernetesCluster, namespace: str, name: str) -> None:
    cluster.run_kubectl("rollout", "status", "--namespace", namespace, f"deployment/{name}", "--timeout=5m")


def _require_no_other_installation(cluster: KubernetesCluster) -> None:
    """Raise ToolingError if the cluster may have real runs, which the test operator would send to the fakes."""

    def has_object(*reference: str) -> bool:
        return bool(cluster.run_kubectl("get", *reference, "--ignore-not-found", "--output=name").stdout)

    if has_object("crd", "dradarruns.dradar.dev") and not has_object("namespace", OPERATOR_NAMESPACE):
        raise ToolingError("dradar-operator's CRDs are already installed; use a cluster that has no real runs")


def _uninstall(cluster: KubernetesCluster) -> None:
    log_progress("Removing everything that was installed")
    # The CRDs go first, because the operator must be running to remove its finalizers.
    cluster.run_kubectl("delete", "--ignore-not-found", "-f", ROOT / "crds")
    cluster.run_helm("uninstall", RELEASE, "--namespace", OPERATOR_NAMESPACE, "--ignore-not-found")
    cluster.run_kubectl("delete", "namespace", "--selector", TEST_NAMESPACE_LABEL)
