"""The relay's listener, which passes each request to the proxy of the current phase."""

import asyncio

import h11

from dradar_operator.protocol.messages import EgressRequest
from dradar_operator.protocol.mounts import EGRESS_CA_FILE
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.http1.connection import Downstream
from dradar_operator.sidecar.http1.listener import HttpListener
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.relay.certificate import create_server_context
from dradar_operator.sidecar.relay.phase_proxy import PhaseProxy
from dradar_operator.sidecar.relay.traffic_log import TrafficLog

MAX_CONNECTIONS = 128


class EgressRelay:
    def __init__(self, port: int, directories: Directories, journal: Journal) -> None:
        self.listener = HttpListener(port, MAX_CONNECTIONS, self._handle_request)
        self.traffic_log = TrafficLog(journal)
        self._key_directory = directories.private / "egress"
        self._ca_bundle = directories.tools / EGRESS_CA_FILE
        self._journal = journal
        self._phase_proxy: PhaseProxy | None = None

    async def enter_phase(self, request: EgressRequest) -> None:
        """Switch to the request's phase, and close the previous phase's connections.

        A phase that was entered before is ignored, because the controller replays its requests after a restart.
        """
        if self._phase_proxy and request["phase"] in self.traffic_log.phases:
            return
        proxy = PhaseProxy(request, self.traffic_log)
        if proxy.intercepted_hosts:
            proxy.tls_context = await asyncio.to_thread(
                create_server_context, proxy.intercepted_hosts, self._key_directory, self._ca_bundle
            )
        self._journal.put("egress", request)
        self.traffic_log.add_phase(proxy.phase)
        self._phase_proxy = proxy
        await self.listener.close_connections()

    async def close(self) -> None:
        await self.listener.close()

    async def _handle_request(self, downstream: Downstream, request: h11.Request) -> None:
        if self._phase_proxy:
            await self._phase_proxy.handle_request(downstream, request)
