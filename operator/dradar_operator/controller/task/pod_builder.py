"""Builds the manifest of a task's Pod: the task container, the sidecar and, optionally, the toolkit."""

import hashlib
import json
from datetime import timedelta
from importlib import resources

from dradar_operator.api.meta import CAMPAIGN_LABEL, GROUP, TASK_LABEL, Json
from dradar_operator.api.v1alpha1.campaign import Campaign, PodSettings, ResourceRequirements
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.settings import SIDECAR_PORT, GpuSettings, OperatorSettings, TaskPodSettings
from dradar_operator.protocol import mounts

TASK_CONTAINER = "task"
SIDECAR_CONTAINER = "sidecar"
TOKEN_AUDIENCE = f"sidecar.{GROUP}"
SETTINGS_ANNOTATION = f"{GROUP}/pod-settings"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
MAX_PREPARATION_TIME = timedelta(hours=1)

# Mounted only in the task container. They are outside the image, so their content is never part of a captured answer.
AGENT_DIR = "/dradar-agent"
RECEIPTS_DIR = "/dradar-evidence"
TOOLKIT_DIR = "/dradar-toolkit"

LAUNCHER = resources.files("dradar_operator.protocol").joinpath("launcher.sh").read_text()

_RESTRICTED_SECURITY_CONTEXT = {
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "runAsGroup": 65532,
    "readOnlyRootFilesystem": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
}


def compute_settings_digest(campaign: Campaign, settings: OperatorSettings) -> str:
    """Return a digest of the user's and admin's Pod settings. A change replaces each Pod that is before its gate."""
    inputs = [campaign.spec.pod and campaign.spec.pod.to_json(), campaign.input_claim, settings.task_pods.to_json()]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def get_max_wait(task: DRadarTask) -> timedelta:
    """Return how long a Pod may prepare and wait for a slot. An older one is replaced, which costs no model time."""
    return MAX_PREPARATION_TIME + timedelta(seconds=task.spec.time_limit_seconds)


def build_pod(task: DRadarTask, campaign: Campaign, settings: OperatorSettings, operator_ca: str) -> Json:
    """Return the Pod's manifest. The sidecar trusts the PEM certificate `operator_ca` when it connects."""
    environment, input_claim = task.spec.environment, campaign.input_claim
    pod_settings = campaign.spec.pod or PodSettings()
    task_container = _build_task_container(task, campaign, settings.task_pods)
    sidecar = _build_sidecar_container(settings, operator_ca)
    init_containers = [sidecar]
    scratch_paths = (mounts.TOOLS_DIR, mounts.OUTBOX_DIR, mounts.PRIVATE_DIR, AGENT_DIR, RECEIPTS_DIR)
    volumes = [_build_volume(path, emptyDir={}) for path in scratch_paths]
    # The API server rejects a token with this audience. It only identifies the Pod to the operator.
    token = {"serviceAccountToken": {"audience": TOKEN_AUDIENCE, "path": "token"}}
    volumes.append(_build_volume(mounts.TOKEN_DIR, projected={"sources": [token]}))

    if input_claim:
        volumes.append(
            _build_volume(mounts.INPUTS_DIR, persistentVolumeClaim={"claimName": input_claim, "readOnly": True})
        )
        sidecar["volumeMounts"].append(_build_mount(mounts.INPUTS_DIR, readOnly=True))
    if environment.toolkit_image and settings.task_pods.image_volumes:
        volumes.append(_build_volume(TOOLKIT_DIR, image={"reference": environment.toolkit_image}))
        task_container["volumeMounts"].append(_build_mount(TOOLKIT_DIR, readOnly=True, subPath="toolkit"))
    elif environment.toolkit_image:
        volumes.append(_build_volume(TOOLKIT_DIR, emptyDir={}))
        task_container["volumeMounts"].append(_build_mount(TOOLKIT_DIR, readOnly=True))
        init_containers.insert(0, _build_toolkit_container(environment.toolkit_image, settings))

    scheduling = pod_settings.to_json()
    scheduling.pop("resources", None)
    queue_label = {QUEUE_LABEL: scheduling.pop("queueName")} if pod_settings.queue_name else {}
    scheduling["imagePullSecrets"] = [{"name": name} for name in pod_settings.image_pull_secrets or []]
    platform_labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": environment.architecture}
    scheduling["nodeSelector"] = platform_labels | (pod_settings.node_selector or {})
    if environment.gpu_types:
        _require_gpu_type(scheduling, environment.gpu_types, settings.task_pods.gpus)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": task.name,
            "namespace": task.namespace,
            "labels": {CAMPAIGN_LABEL: task.spec.campaign.name, TASK_LABEL: task.name, **queue_label},
            "annotations": {
                SETTINGS_ANNOTATION: compute_settings_digest(campaign, settings),
                "kubectl.kubernetes.io/default-container": TASK_CONTAINER,
            },
            "ownerReferences": [task.to_owner_reference()],
        },
        "spec": {
            **scheduling,
            "restartPolicy": "Never",
            "activeDeadlineSeconds": get_deadline_seconds(
                task, campaign.spec.get_pod_retention_seconds(uncaptured=True), settings.task_pods
            ),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": settings.task_pods.grace_seconds,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
            "initContainers": init_containers,
            "containers": [task_container],
            "volumes": volumes,
        },
    }


def get_task_resources(task: DRadarTask, campaign: Campaign, task_pods: TaskPodSettings) -> Json:
    """Merge the admin's, the task's and the campaign's resources, in increasing precedence.

    A resource's request and limit come from the same layer, so that a request never exceeds another layer's limit.
    """
    merged = ResourceRequirements().to_json()
    for layer in (
        task_pods.resources,
        task.spec.environment.resources,
        campaign.spec.pod and campaign.spec.pod.resources,
    ):
        if layer:
            resource_names = layer.requests.keys() | layer.limits.keys()
            for section, quantities in layer.to_json().items():
                inherited = {name: quantity for name, quantity in merged[section].items() if name not in resource_names}
                merged[section] = inherited | quantities
    return merged


def _require_gpu_type(scheduling: Json, types: list[str], gpus: GpuSettings) -> None:
    """Add the GPU type to every node selector term, because the terms are ORed."""
    label_values = {name.casefold(): values for name, values in gpus.types.items()}
    values = [value for name in types for value in label_values.get(name.casefold(), [name])]
    node_affinity = scheduling.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    required = node_affinity.setdefault("requiredDuringSchedulingIgnoredDuringExecution", {})
    for term in required.setdefault("nodeSelectorTerms", [{}]):
        term.setdefault("matchExpressions", []).append({"key": gpus.type_label, "operator": "In", "values": values})


def get_deadline_seconds(task: DRadarTask, retention_seconds: int, task_pods: TaskPodSettings) -> int:
    """Return `activeDeadlineSeconds`, which ends the Pod long after the agent's limit if the operator never does."""
    post_agent_seconds = task_pods.result_wait_seconds + retention_seconds
    return round(get_max_wait(task).total_seconds()) + task.spec.time_limit_seconds + post_agent_seconds


def apply_registry_mirror(image: str, mirrors: dict[str, str]) -> str:
    """Replace the longest prefix of `image` that has a mirror. The digest is unchanged, and still pins the content."""
    prefix = max((source for source in mirrors if image.startswith(f"{source.rstrip('/')}/")), key=len, default=None)
    return image if prefix is None else mirrors[prefix].rstrip("/") + image.removeprefix(prefix.rstrip("/"))


def _build_env(values: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": _escape_variables(value)} for name, value in values.items()]


def _build_task_container(task: DRadarTask, campaign: Campaign, task_pods: TaskPodSettings) -> Json:
    environment = task.spec.environment
    # The script is passed in the environment, because on the command line an agent's `pkill -f sleep` would match it.
    launcher = {"DRADAR_PID1": f"unset DRADAR_PID1\n{LAUNCHER}"}
    user = {"runAsUser": environment.uid, "runAsGroup": environment.gid}
    return {
        "name": TASK_CONTAINER,
        "image": apply_registry_mirror(environment.image, task_pods.registry_mirrors),
        "command": [
            "/bin/sh",
            "-c",
            _escape_variables('eval "$DRADAR_PID1"'),
            "launcher",
            f"{mounts.TOOLS_DIR}/control",
        ],
        # Each job sets its own directory. The runtime would create a missing `workingDir`, and so hide the error.
        **({"workingDir": "/"} if environment.workdir else {}),
        "env": _build_env(task_pods.env | ({"HOME": environment.home} if environment.home else {}) | launcher),
        "resources": get_task_resources(task, campaign, task_pods),
        "securityContext": {
            **{key: value for key, value in user.items() if value is not None},
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["NET_RAW", "MKNOD"]},
        },
        "volumeMounts": [
            _build_mount(mounts.TOOLS_DIR, readOnly=True),
            *map(_build_mount, (mounts.OUTBOX_DIR, AGENT_DIR, RECEIPTS_DIR)),
        ],
    }


def _build_sidecar_container(settings: OperatorSettings, operator_ca: str) -> Json:
    return {
        "name": SIDECAR_CONTAINER,
        "image": settings.task_pods.sidecar_image,
        "restartPolicy": "Always",
        "env": _build_env(
            {
                **settings.task_pods.env,
                "OPERATOR_ADDRESS": f"{settings.operator_host}:{SIDECAR_PORT}",
                "OPERATOR_CA": operator_ca,
            }
        ),
        "resources": settings.task_pods.sidecar_resources.to_json(),
        "securityContext": _RESTRICTED_SECURITY_CONTEXT,
        "volumeMounts": [
            _build_mount(mounts.TOOLS_DIR),
            _build_mount(mounts.PRIVATE_DIR),
            _build_mount(mounts.OUTBOX_DIR, readOnly=True),
            _build_mount(mounts.TOKEN_DIR, readOnly=True),
        ],
    }


def _build_toolkit_container(image: str, settings: OperatorSettings) -> Json:
    return {
        "name": "toolkit",
        "image": image,
        "command": ["cp", "-R", "/toolkit/.", TOOLKIT_DIR],
        "resources": settings.task_pods.sidecar_resources.to_json(),
        "securityContext": _RESTRICTED_SECURITY_CONTEXT,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [_build_mount(TOOLKIT_DIR)],
    }


def _build_volume(path: str, **source: Json) -> Json:
    return {"name": path.lstrip("/"), **source}


def _build_mount(path: str, **options: object) -> Json:
    return {"name": path.lstrip("/"), "mountPath": path, **options}


def _escape_variables(text: str) -> str:
    """Escape `$`, because Kubernetes expands $(NAME) and $$ in commands and environment values."""
    return text.replace("$", "$$")
