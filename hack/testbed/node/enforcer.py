"""A daemon that enforces NetworkPolicies with nftables, because the node's CNI bridge plugin does not."""

import asyncio
import contextlib
import json
import ssl

import httpx

from testbed.node import layout
from testbed.node.nftables import Json, NetworkSnapshot, render_ruleset
from testbed.process import run

# A policy with this annotation is ignored, which simulates a CNI plugin without NetworkPolicy support.
UNENFORCED_ANNOTATION = "testbed.dradar.dev/unenforced"

_RESOURCE_PATHS = ("/api/v1/pods", "/api/v1/namespaces", "/apis/networking.k8s.io/v1/networkpolicies")
_RELIST_DELAY_SECONDS = 0.5


async def enforce_policies() -> None:
    """Watch Pods, namespaces and NetworkPolicies, and apply the resulting ruleset whenever it changes."""
    pki = layout.PKI_DIRECTORY
    tls = ssl.create_default_context(cafile=pki / "ca.crt")
    tls.load_cert_chain(pki / "apiserver-kubelet-client.crt", pki / "apiserver-kubelet-client.key")
    pods, namespaces, policies = caches = [dict[str, Json]() for _ in _RESOURCE_PATHS]
    changed, applied_ruleset = asyncio.Event(), ""
    async with (
        httpx.AsyncClient(base_url=f"https://{layout.NODE_IP}:{layout.API_PORT}", verify=tls, timeout=None) as client,
        asyncio.TaskGroup() as group,
    ):
        for path, cache in zip(_RESOURCE_PATHS, caches, strict=True):
            group.create_task(_watch_resource(client, path, cache, changed))
        while await changed.wait():
            changed.clear()
            enforced_policies = list(filter(_is_enforced, policies.values()))
            ruleset = render_ruleset(NetworkSnapshot(list(pods.values()), list(namespaces.values()), enforced_policies))
            if ruleset != applied_ruleset:
                run("nft", "--file", "-", input=ruleset)
                applied_ruleset = ruleset


def _is_enforced(policy: Json) -> bool:
    return UNENFORCED_ANNOTATION not in policy["metadata"].get("annotations", {})


async def _watch_resource(client: httpx.AsyncClient, path: str, cache: dict[str, Json], changed: asyncio.Event) -> None:
    """Mirror the objects at `path` in `cache`, by UID, and set `changed` after each update."""
    # Only this node's Pods have IP addresses. hack/bench schedules thousands more on a simulated node.
    selector = {"fieldSelector": f"spec.nodeName={layout.NODE_NAME}"} if path.endswith("/pods") else {}
    while True:
        with contextlib.suppress(httpx.HTTPError):
            listing = (await client.get(path, params=selector)).raise_for_status().json()
            cache.clear()
            cache.update({item["metadata"]["uid"]: item for item in listing["items"]})
            changed.set()
            query = {**selector, "watch": "true", "resourceVersion": listing["metadata"]["resourceVersion"]}
            async with client.stream("GET", path, params=query) as response:
                async for line in response.raise_for_status().aiter_lines():
                    event = json.loads(line)
                    if event["type"] == "DELETED":
                        del cache[event["object"]["metadata"]["uid"]]
                    elif event["type"] != "ERROR":
                        cache[event["object"]["metadata"]["uid"]] = event["object"]
                    changed.set()
        await asyncio.sleep(_RELIST_DELAY_SECONDS)


if __name__ == "__main__":
    asyncio.run(enforce_policies())
