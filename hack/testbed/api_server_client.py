"""Requests and watches on a cluster's API server, at a fraction of the CPU time of a kubectl process."""

import atexit
import contextlib
import json
import math
import ssl
import time
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import httpx
from kubernetes.client.configuration import Configuration
from kubernetes.config.kube_config import load_kube_config

from testbed.process import ToolingError

Json = dict[str, Any]

_REQUEST_TIMEOUT_SECONDS = 300
_RECONNECT_DELAY_SECONDS = 0.25
_AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiServerClient:
    def __init__(self, kubeconfig: Path) -> None:
        configuration: Any = Configuration()
        load_kube_config(str(kubeconfig), None, configuration, False)  # type: ignore[no-untyped-call]
        tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as kubectl: many clusters' certificates fail the strict checks
        if configuration.cert_file:
            tls.load_cert_chain(configuration.cert_file, configuration.key_file)

        def add_token(request: httpx.Request) -> httpx.Request:
            request.headers.update({auth["key"]: auth["value"] for auth in configuration.auth_settings().values()})
            return request

        self._http = httpx.Client(
            base_url=configuration.host,
            verify=tls if configuration.verify_ssl else False,
            auth=add_token,
            timeout=_REQUEST_TIMEOUT_SECONDS,
        )
        atexit.register(self._http.close)

    def send_request(self, method: str, path: str, **options: Any) -> Json:
        """Return the JSON response. `options` are those of httpx. Raise ToolingError if the request fails."""
        try:
            response = self._http.request(method, path, **options)
        except httpx.TransportError as error:
            raise ToolingError(f"{method} {path}: {error!r}") from None
        if not response.is_success:
            raise ToolingError(f"{method} {path}: HTTP {response.status_code}: {response.text}")
        return dict(response.json())

    def get_collection_path(self, resource: str, namespace: str) -> str:
        """Return the URL path of `resource`, which is a plural, singular or short name as for kubectl."""
        prefix, description = self._resources[resource]
        scope = f"/namespaces/{namespace}" if description["scope"] == "Namespaced" else ""
        return f"{prefix}{scope}/{description['resource']}"

    def watch_collection(self, path: str, query: Mapping[str, str], timeout_seconds: float) -> Iterator[list[Json]]:
        """Yield all matching objects, first as they are and then after each change, until the timeout.

        The watch reconnects after an error, so it outlasts a restart of the API server.
        """
        deadline = time.monotonic() + timeout_seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            with contextlib.suppress(httpx.HTTPError):
                yield from self._list_and_watch(path, query, math.ceil(remaining_seconds))
            time.sleep(_RECONNECT_DELAY_SECONDS)

    def _list_and_watch(self, path: str, query: Mapping[str, str], timeout_seconds: int) -> Iterator[list[Json]]:
        listing = self._http.get(path, params=query).raise_for_status().json()
        objects = {item["metadata"]["uid"]: item for item in listing["items"]}
        yield list(objects.values())
        version = listing["metadata"]["resourceVersion"]
        watch_query = {**query, "watch": "true", "resourceVersion": version, "timeoutSeconds": timeout_seconds}
        with self._http.stream("GET", path, params=watch_query) as response:
            for event in map(json.loads, response.raise_for_status().iter_lines()):
                if event["type"] == "ERROR":
                    return
                uid = event["object"]["metadata"]["uid"]
                if event["type"] == "DELETED":
                    del objects[uid]
                else:
                    objects[uid] = event["object"]
                yield list(objects.values())

    @cached_property
    def _resources(self) -> dict[str, tuple[str, Json]]:
        """The path prefix and discovery entry for each resource name. The core group and newer versions win."""
        resources: dict[str, tuple[str, Json]] = {}
        for root in ("/api", "/apis"):
            for group in self.send_request("GET", root, headers={"Accept": _AGGREGATED_DISCOVERY})["items"]:
                for version in group["versions"]:
                    prefix = "/".join(filter(None, (root, group["metadata"].get("name"), version["version"])))
                    for entry in version.get("resources", []):
                        for name in (entry["resource"], entry["singularResource"], *entry.get("shortNames", [])):
                            resources.setdefault(name, (prefix, entry))
        return resources


@cache
def get_api_client(kubeconfig: Path) -> ApiServerClient:
    """Return this process's client for `kubeconfig`."""
    return ApiServerClient(kubeconfig)
