"""Checks of the API server, the CRDs and the user's RBAC permissions."""

from dradar_operator.api.meta import API_VERSION, GROUP, Json
from dradar_operator.api.v1alpha1.crd import build_crd
from dradar_operator.api.v1alpha1.kinds import CAMPAIGN_KINDS, RESOURCE_KINDS
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.concurrency.parallel import gather_or_cancel
from dradar_operator.kube.client import KubeError, KubeNotFoundError

_APPLY_CRDS_HINT = (
    "Ask the admin to run `kubectl apply --server-side --force-conflicts -f crds/` from the operator's release."
)
# Each is a verb, a resource and an API group.
_REQUIRED_PERMISSIONS = [
    *((verb, kind.plural, GROUP) for kind in CAMPAIGN_KINDS for verb in ("get", "list", "create", "patch")),
    *((verb, "dradartasks", GROUP) for verb in ("get", "list", "patch")),
    *((verb, "secrets", "") for verb in ("get", "create", "update")),
    ("create", "pods/exec", ""),
]


async def check_api_server(session: ClusterSession) -> DoctorResult:
    """Check that the API server accepts the user's credentials and serves the operator's API group."""
    try:
        version = (await session.kube.request_json("GET", "/version"))["gitVersion"]
    except KubeError as error:
        cause = f"rejected your credentials (HTTP {error.status})" if error.status else "did not respond"
        hint = "Check --context and --kubeconfig; `kubectl version` shows the full error."
        return DoctorResult(DoctorStatus.FAILED, f"The Kubernetes API {cause}.", hint)
    try:
        await session.kube.request_json("GET", f"/apis/{API_VERSION}")
    except KubeError:
        hint = "Ask the admin to install the dradar-operator chart."
        return DoctorResult(DoctorStatus.FAILED, f"Kubernetes {version} does not serve {API_VERSION}.", hint)
    return DoctorResult(DoctorStatus.OK, f"Kubernetes {version}.")


async def check_crds(session: ClusterSession) -> DoctorResult:
    """Compare the installed CRDs' schemas with this release's, ignoring descriptions."""
    mismatched_kinds = []
    for resource in RESOURCE_KINDS:
        expected = build_crd(resource)
        path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{expected['metadata']['name']}"
        try:
            actual = await session.kube.request_json("GET", path)
        except KubeNotFoundError:
            return DoctorResult(
                DoctorStatus.FAILED, f"The {resource.get_kind()} CRD is not installed.", _APPLY_CRDS_HINT
            )
        if _get_schemas(actual) != _get_schemas(expected):
            mismatched_kinds.append(resource.get_kind())
    if mismatched_kinds:
        message = f"{', '.join(mismatched_kinds)}: the schema differs from this command's release."
        return DoctorResult(DoctorStatus.FAILED, message, f"{_APPLY_CRDS_HINT} Use that release's `kubectl dradar`.")
    return DoctorResult(DoctorStatus.OK, f"All {len(RESOURCE_KINDS)} CRDs match this command's release.")


def _get_schemas(crd: Json) -> object:
    return {version["name"]: _strip_descriptions(version["schema"]) for version in crd["spec"]["versions"]}


def _strip_descriptions(node: object) -> object:
    if not isinstance(node, dict):
        return node
    return {
        key: _strip_descriptions(value)
        for key, value in node.items()
        if not (key == "description" and isinstance(value, str))
    }


async def check_permissions(session: ClusterSession) -> DoctorResult:
    """Check every permission that the commands use, with SelfSubjectAccessReviews."""
    decisions = await gather_or_cancel(_is_allowed(session, *permission) for permission in _REQUIRED_PERMISSIONS)
    missing_verbs: dict[str, list[str]] = {}
    for (verb, resource, _), is_allowed in zip(_REQUIRED_PERMISSIONS, decisions, strict=True):
        if not is_allowed:
            missing_verbs.setdefault(resource, []).append(verb)
    if missing_verbs:
        summary = "; ".join(f"{', '.join(verbs)} {resource}" for resource, verbs in missing_verbs.items())
        hint = "Request the `edit` role in this namespace, or select another namespace with -n."
        return DoctorResult(DoctorStatus.FAILED, f"Missing permissions: {summary}.", hint)
    return DoctorResult(DoctorStatus.OK, "You have the permissions for every command in this namespace.")


async def _is_allowed(session: ClusterSession, verb: str, resource_path: str, group: str) -> bool:
    resource, _, subresource = resource_path.partition("/")
    attributes = {
        "namespace": session.namespace,
        "verb": verb,
        "group": group,
        "resource": resource,
        "subresource": subresource,
    }
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    review = await session.kube.request_json("POST", path, {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
