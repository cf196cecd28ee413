"""Client of the operator's evidence API, which is reached through the API server's Service proxy."""

import json
import re
from collections.abc import AsyncGenerator

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.evidence import batches, tickets
from dradar_operator.kube.client import KubeError

CHUNK_BYTES = 1 << 20


def get_proxy_path(service: str) -> str | None:
    """Return the proxy path of `service`, or None unless it has the form `namespace/name`."""
    match = re.fullmatch(r"([-a-z0-9]+)/([-a-z0-9]+)", service)
    return f"/api/v1/namespaces/{match[1]}/services/https:{match[2]}:evidence/proxy/v1" if match else None


class EvidenceClient:
    """Reads and uploads one campaign's evidence, and renews its ticket when the operator rejects it."""

    def __init__(self, session: ClusterSession, campaign: Campaign) -> None:
        location = campaign.status.evidence
        if not (proxy_path := location and get_proxy_path(location.service)):
            raise CommandError(f"the operator has not reconciled {campaign.name} yet; check that it is running")
        self._session = session
        self._campaign = campaign
        self._base_path = f"{proxy_path}/{campaign.namespace}/{campaign.get_kind()}/{campaign.name}"

    async def fetch_route(self, route: str, **query: str) -> bytes:
        return b"".join([chunk async for chunk in self.stream_route(route, **query)])

    def stream_route(self, route: str, **query: str) -> AsyncGenerator[bytes]:
        return self._send_request("GET", route, query, None)

    async def fetch_file_sizes(self, directory: str) -> dict[str, int]:
        """Return the size in bytes of each file under `directory`, by relative path."""
        return dict(json.loads(await self.fetch_route("index", path=directory)))

    async def fetch_batch(self, directory: str, paths: list[str]) -> dict[str, bytes]:
        """Return the content of small files by path. The operator omits a file that exceeds its batch limit."""
        response = self._send_request("POST", "files", {"path": directory}, batches.REQUEST_ADAPTER.dump_json(paths))
        return batches.RESPONSE_ADAPTER.validate_json(b"".join([chunk async for chunk in response]))

    async def upload_archive(self, content: bytes, sha256: str) -> None:
        # Renew first, because a 403 response would mean sending the whole body twice.
        await self._renew_ticket()
        async for _ in self._send_request("POST", "upload", {"sha256": sha256}, content):
            pass

    async def _send_request(
        self, method: str, route: str, query: dict[str, str], body: bytes | None
    ) -> AsyncGenerator[bytes]:
        path = f"{self._base_path}/{route}"
        for is_retry in (False, True):
            ticket = self._campaign.metadata.annotations.get(tickets.ANNOTATION, "")
            headers = {tickets.HEADER: ticket, "Content-Type": "application/octet-stream"}
            try:
                async with self._session.kube.open_response(method, path, body, query, headers) as response:
                    async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                        yield chunk
                return
            except KubeError as error:
                if error.status == 503:
                    raise CommandError(f"the operator, which serves the evidence, is not running: {error}") from None
                if error.status != 403 or is_retry:
                    raise
            await self._renew_ticket()

    async def _renew_ticket(self) -> None:
        await self._session.kube.request_json("POST", f"{self._base_path}/ticket", {})
        self._campaign = await self._session.reload_resource(self._campaign)
