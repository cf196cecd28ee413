"""The admin's settings, which the chart renders from its values. No campaign can override them."""

from pathlib import Path

from dradar_operator.api.meta import Json, Model
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements

SIDECAR_PORT = 7443
API_PORT = 8443
METRICS_PORT = 9090
PROXY_PORT = 3128


class RadarSettings(Model):
    """The addresses of DRadar, and overrides of its contract."""

    api_url: str
    site_url: str
    extra_ca: str = ""
    calls: dict[str, str] = {}
    placeholders: dict[str, str] = {}
    fields: Json = {}


class GpuSettings(Model):
    """Maps the GPU types that tasks request to node labels."""

    resource: str = "nvidia.com/gpu"
    type_label: str = "nvidia.com/gpu.product"
    types: dict[str, list[str]] = {}


class TaskPodSettings(Model):
    sidecar_image: str
    sidecar_resources: ResourceRequirements = ResourceRequirements()
    resources: ResourceRequirements = ResourceRequirements()
    grace_seconds: int = 300
    result_wait_seconds: int = 21600
    shield: bool = True
    """Whether a PodDisruptionBudget protects running agents from eviction."""
    image_volumes: bool = False
    registry_mirrors: dict[str, str] = {}
    env: dict[str, str] = {}
    gpus: GpuSettings = GpuSettings()


class NetworkSettings(Model):
    """The NetworkPolicy of unconfined task Pods."""

    require_enforcement: bool = True
    blocked_cidrs: list[str]
    dns: list[Json] = []
    extra_egress: list[Json] = []


class S3Settings(Model):
    bucket: str
    prefix: str = ""
    endpoint: str = ""
    region: str = ""
    extra_ca: str = ""


class OperatorSettings(Model):
    namespace: str
    service: str
    evidence_dir: Path
    s3: S3Settings | None = None
    tls_dir: Path
    task_pods: TaskPodSettings
    dradar: RadarSettings
    network: NetworkSettings | None = None
    watch_namespaces: list[str] = []
    toolbox_image: str = ""
    embedder_image: str = ""

    @property
    def operator_host(self) -> str:
        return f"{self.service}.{self.namespace}.svc"

    @property
    def proxy_host(self) -> str:
        return f"{self.service}-egress.{self.namespace}.svc"

    @property
    def list_scopes(self) -> list[str | None]:
        """The namespace of each list request, where None means all namespaces."""
        return [*self.watch_namespaces] or [None]
