"""A Kubernetes API client on plain JSON. The official client's generated models are large and drop unknown fields."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from dradar_operator.api.meta import Json, Resource

REQUEST_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)
PAGE_SIZE = 200


class KubeError(Exception):
    """A request failed. `status` is the HTTP status, or 0 without a response, when a write may still have applied."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_permanent(self) -> bool:
        """Whether a retry would fail again until the request, the permissions or the cluster's state changes."""
        return self.status in (400, 403, 404, 422)


class KubeNotFoundError(KubeError):
    """The API server returned 404."""


class KubeConflictError(KubeError):
    """The API server returned 409: the object already exists, or a precondition failed."""


def build_resource_path(resource: type[Resource], namespace: str | None, name: str = "") -> str:
    """Return the URL path of the object `name`, or of the collection if `name` is empty."""
    root = "/api/v1" if resource.api_version == "v1" else f"/apis/{resource.api_version}"
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{root}{scope}/{resource.plural}/{name}".rstrip("/")


def create_configuration(**options: Any) -> Configuration:
    """Return a client configuration that, like kubectl, does not apply strict X.509 checks to certificates."""
    configuration = Configuration(**options)
    configuration.disable_strict_ssl_verification = True
    return configuration


class KubeClient:
    """Sends requests through the official client's transport. Every method raises KubeError on failure."""

    def __init__(self, client: ApiClient) -> None:
        self._client: Any = client

    @contextlib.asynccontextmanager
    async def open_response(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        query: dict[str, str] | None = None,
        headers: dict[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request, and yield the successful response with its body unread."""
        request = await self._client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Content-Type": _get_content_type(method, query or {}), **(headers or {})},
            auth_settings=["BearerToken"],
        )
        try:
            rest_response = await self._client.call_api(*request[:3], body, _request_timeout=REQUEST_TIMEOUT)
            async with rest_response.response as response:
                if not response.ok:
                    raise await _read_error(response)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise KubeError(0, f"no response from the Kubernetes API: {str(error) or 'timed out'}") from error

    async def request_json(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        async with self.open_response(method, path, body, query) as response:
            document: Json = await response.json()
            return document

    async def get[R: Resource](self, resource: type[R], namespace: str, name: str) -> R | None:
        """Return the object, or None if it does not exist."""
        path = build_resource_path(resource, namespace, name)
        try:
            return resource.model_validate(await self.request_json("GET", path))
        except KubeNotFoundError:
            return None

    async def list_pages(
        self, resource: type[Resource], namespace: str | None, selector: str = ""
    ) -> AsyncIterator[Json]:
        """Yield the unparsed pages of a list. A `namespace` of None lists all namespaces."""
        query = {"limit": str(PAGE_SIZE), "labelSelector": selector}
        while True:
            page = await self.request_json("GET", build_resource_path(resource, namespace), None, **query)
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def list_all[R: Resource](self, resource: type[R], namespace: str | None, selector: str = "") -> list[R]:
        list_responses = self.list_pages(resource, namespace, selector)
        return [resource.model_validate(item) async for page in list_responses for item in page["items"]]

    async def create[R: Resource](self, resource: type[R], body: Json) -> R:
        path = build_resource_path(resource, body["metadata"]["namespace"])
        return resource.model_validate(await self.request_json("POST", path, body))

    async def replace_status[R: Resource](self, target: R) -> R:
        """Write `target`'s status. Raise KubeConflictError if its resourceVersion is stale."""
        path = f"{_build_object_path(target)}/status"
        return type(target).model_validate(await self.request_json("PUT", path, target.to_json()))

    async def patch_metadata[R: Resource](self, target: R, metadata: Json) -> R:
        """Apply `metadata` as a JSON merge patch."""
        path = _build_object_path(target)
        return type(target).model_validate(await self.request_json("PATCH", path, {"metadata": metadata}))

    async def set_finalizer[R: Resource](self, target: R, name: str, *, present: bool) -> R:
        """Add or remove the finalizer `name`. Raise KubeConflictError if `target`'s resourceVersion is stale."""
        others = [finalizer for finalizer in target.metadata.finalizers if finalizer != name]
        # managedFields is half the size of a task in every list response. The value [{}] clears it permanently.
        patch = {"finalizers": [*others, name] if present else others, "managedFields": [{}]}
        return await self.patch_metadata(target, {**patch, "resourceVersion": target.metadata.resource_version})

    async def apply(self, path: str, body: Json) -> None:
        """Apply `body` server-side, and take ownership of conflicting fields."""
        await self.request_json("PATCH", path, body, fieldManager="dradar-operator", force="true")

    async def delete[R: Resource](self, target: R, grace_seconds: int) -> R | None:
        """Delete the object with `target`'s UID. Return the terminating object, or None if it no longer exists."""
        options = {"gracePeriodSeconds": grace_seconds, "preconditions": {"uid": target.uid}}
        try:
            document = await self.request_json("DELETE", _build_object_path(target), options)
        except KubeNotFoundError, KubeConflictError:
            return None
        return None if document.get("kind") == "Status" else type(target).model_validate(document)


def _build_object_path(target: Resource) -> str:
    return build_resource_path(type(target), target.namespace, target.name)


def _get_content_type(method: str, query: dict[str, str]) -> str:
    if method != "PATCH":
        return "application/json"
    return "application/apply-patch+yaml" if "fieldManager" in query else "application/merge-patch+json"


async def _read_error(response: aiohttp.ClientResponse) -> KubeError:
    is_status = response.content_type == "application/json"
    message = (await response.json()).get("message", "") if is_status else await response.text()
    error_type = {404: KubeNotFoundError, 409: KubeConflictError}.get(response.status, KubeError)
    return error_type(response.status, message)
