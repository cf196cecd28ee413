"""Creates, reads and waits for the objects of one namespace."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from subprocess import CompletedProcess

from dradar_operator.api.meta import API_VERSION
from testbed.api_server_client import ApiServerClient, get_api_client
from testbed.api_server_client import Json as Json
from testbed.cluster import KubernetesCluster
from testbed.process import Argument, ToolingError

WAIT_TIMEOUT_SECONDS = 180


def get_true_condition(resource: Json, condition_type: str) -> Json:
    """Return the condition of that type if its status is True, and otherwise an empty dict."""
    conditions = resource.get("status", {}).get("conditions", [])
    return next((item for item in conditions if (item["type"], item["status"]) == (condition_type, "True")), {})


def get_stage(task: Json) -> str | None:
    stage: str | None = task.get("status", {}).get("stage")
    return stage


@dataclass(frozen=True)
class NamespaceClient:
    """Writes with kubectl, as a user does, and reads and watches through the API. A `reference` is `resource/name`."""

    cluster: KubernetesCluster
    namespace: str
    default_model: str | None = None
    """The `spec.model` of a run that sets none. It selects the tenant of the fake DRadar server."""

    def run_kubectl(self, *args: Argument, input: str | None = None, check: bool = True) -> CompletedProcess[str]:  # noqa: A002
        # A plugin's flags must follow its name, and the flags of `exec` must precede its `--`.
        index = args.index("--") if "--" in args else len(args)
        argv = (*args[:index], "--namespace", self.namespace, *args[index:])
        return self.cluster.run_kubectl(*argv, input=input, check=check)

    def apply_manifest(self, manifest: Json, *, check: bool = True) -> CompletedProcess[str]:
        return self.run_kubectl("apply", "-f", "-", input=json.dumps(manifest), check=check)

    def apply_resource(self, kind: str, name: str, spec: Json, *, check: bool = True) -> CompletedProcess[str]:
        """Apply an object of one of the operator's kinds."""
        manifest = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        return self.apply_manifest(manifest, check=check)

    def apply_run(self, name: str = "r", *, check: bool = True, **spec: object) -> CompletedProcess[str]:
        """Apply a DRadarRun. Its default harness is the toolkit, which needs no `npm install` in each task."""
        defaults = {"harness": "codex-toolkit", "total": 1, "scoringSecret": "my-dradar", "modelSecret": "my-codex"}
        defaults |= {"model": self.default_model} if self.default_model else {}
        return self.apply_resource("DRadarRun", name, defaults | spec, check=check)

    def patch_spec(self, reference: str = "drun/r", **spec: object) -> None:
        self.run_kubectl("patch", reference, "--type=merge", "--patch", json.dumps({"spec": spec}))

    def set_secret(self, name: str, values: dict[str, str]) -> None:
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}
        self.run_kubectl("replace", "--force", "-f", "-", input=json.dumps(secret))

    def start_pod(self, name: str, image: str, command: list[str], claim: str | None = None) -> str:
        """Start a Pod, with the PersistentVolumeClaim `claim` at /claim. Return its IP address when it is ready."""
        container: Json = {"name": name, "image": image, "command": command}
        spec: Json = {
            "containers": [container],
            "securityContext": {"fsGroup": 65532},
            "terminationGracePeriodSeconds": 0,
        }
        if claim:
            container["volumeMounts"] = [{"name": "claim", "mountPath": "/claim"}]
            spec["volumes"] = [{"name": "claim", "persistentVolumeClaim": {"claimName": claim}}]
        self.apply_manifest({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
        return str(self.wait_for_object(f"pod/{name}", lambda pod: get_true_condition(pod, "Ready"))["status"]["podIP"])

    def evict_pod(self, name: str) -> CompletedProcess[str]:
        """Request an eviction, as `kubectl drain` does. A rejection is returned, not raised."""
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/eviction"
        return self.run_kubectl("create", "--raw", path, "-f", "-", input=eviction, check=False)

    def get_object(self, reference: str) -> Json:
        """Return the object. Raise ToolingError if it does not exist."""
        resource, _, name = reference.partition("/")
        return self._api.send_request("GET", f"{self._get_path(resource)}/{name}")

    def list_objects(self, resource: str, selector_flag: str = "") -> list[Json]:
        """Return the objects of `resource` that match kubectl's flag `--selector=LABELS`, or all of them."""
        query = {"labelSelector": selector_flag.removeprefix("--selector=")}
        return list(self._api.send_request("GET", self._get_path(resource), params=query)["items"])

    def wait_for_objects(
        self,
        resource: str,
        predicate: Callable[[list[Json]], object],
        timeout_seconds: float = WAIT_TIMEOUT_SECONDS,
        *,
        name: str | None = None,
    ) -> list[Json]:
        """Watch `resource`, or only its object `name`, and return the objects once they satisfy `predicate`."""
        query = {"fieldSelector": f"metadata.name={name}"} if name else {}
        objects: list[Json] = []
        for objects in self._api.watch_collection(self._get_path(resource), query, timeout_seconds):
            if predicate(objects):
                return objects
        statuses = json.dumps({item["metadata"]["name"]: item.get("status") for item in objects}, indent=1)
        raise ToolingError(
            f"timed out after {timeout_seconds:g} s waiting for {resource} in {self.namespace}; statuses: {statuses}"
        )

    def wait_for_object(
        self, reference: str, predicate: Callable[[Json], object], timeout_seconds: float = WAIT_TIMEOUT_SECONDS
    ) -> Json:
        """Return the object once it exists and satisfies `predicate`."""
        resource, _, name = reference.partition("/")
        return self.wait_for_objects(resource, lambda items: any(map(predicate, items)), timeout_seconds, name=name)[0]

    def wait_for_condition(self, reference: str, condition_type: str, reason: str | None = None) -> Json:
        """Return the condition once it is True for the object's current generation, with `reason` if given."""

        def has_condition(resource: Json) -> bool:
            condition = get_true_condition(resource, condition_type)
            is_current = condition.get("observedGeneration") in (None, resource["metadata"]["generation"])
            return bool(condition) and is_current and reason in (None, condition["reason"])

        return get_true_condition(self.wait_for_object(reference, has_condition), condition_type)

    def wait_for_stage(self, task_name: str, stage: str) -> Json:
        return self.wait_for_object(f"dtask/{task_name}", lambda task: get_stage(task) == stage)

    def wait_for_no_pods(self) -> None:
        self.wait_for_objects("pods", lambda pods: not pods)

    def wait_for_run(self, name: str = "r") -> list[Json]:
        """Wait until the DRadarRun is complete, and return the status of each of its tasks, in task number order."""
        self.wait_for_condition(f"drun/{name}", "Complete")
        tasks = [task for task in self.list_objects("dradartasks") if task["spec"]["campaign"]["name"] == name]
        return [task["status"] for task in sorted(tasks, key=lambda task: task["spec"]["number"])]

    @property
    def _api(self) -> ApiServerClient:
        return get_api_client(self.cluster.kubeconfig)

    def _get_path(self, resource: str) -> str:
        return self._api.get_collection_path(resource, self.namespace)
