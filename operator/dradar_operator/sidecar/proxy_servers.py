"""Lifecycle of the model gateway and the egress relay.

Each is imported on first use, so a Pod that needs neither spends no start-up time or memory on them.
"""

import asyncio
import sys
from typing import TYPE_CHECKING, NamedTuple

from dradar_operator.protocol import messages
from dradar_operator.protocol.ports import GATEWAY_PORT, RELAY_PORT
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore
from dradar_operator.sidecar.jobs.runner import JobRunner

if TYPE_CHECKING:
    from dradar_operator.sidecar.gateway.server import ModelGateway
    from dradar_operator.sidecar.relay.server import EgressRelay


class ListenPorts(NamedTuple):
    gateway: int = GATEWAY_PORT
    relay: int = RELAY_PORT


class ProxyServers:
    def __init__(
        self,
        ports: ListenPorts,
        directories: Directories,
        journal: Journal,
        output_store: OutputStore,
        jobs: JobRunner,
        limits: OutputLimits,
    ) -> None:
        self._ports = ports
        self._directories = directories
        self._journal = journal
        self._output_store = output_store
        self._jobs = jobs
        self._limits = limits
        self._configuration_lock = asyncio.Lock()
        self._gateway: ModelGateway | None = None
        self._relay: EgressRelay | None = None

    async def handle_gateway(self, request: messages.GatewayRequest) -> messages.GatewayReply:
        return {"port": await self._start_gateway(request["config"])}

    async def handle_meter(self, _request: messages.MeterRequest) -> messages.MeterReply | None:
        return await self._gateway.get_usage_report() if self._gateway else None

    async def handle_throttled(self, request: messages.ThrottledRequest) -> messages.ThrottledReply:
        if not self._gateway:
            raise ValueError("a 'throttled' request requires an earlier 'gateway' request")
        return await self._gateway.wait_for_throttling(request["seen"])

    async def handle_egress(self, request: messages.EgressRequest) -> messages.EgressReply:
        return {"port": await self._start_relay(request)}

    async def handle_traffic(self, _request: messages.TrafficRequest) -> messages.TrafficReply:
        return self._relay.traffic_log.phases if self._relay else {}

    async def resume_listeners(self) -> None:
        """Restart each server whose configuration is in the journal."""
        for key, start_server in (("gateway", self._start_gateway), ("egress", self._start_relay)):
            if config := self._journal.get(key):
                try:
                    await start_server(config)
                except OSError as error:
                    # The agent may have bound the port while the sidecar was down. Its timeout must still be enforced.
                    print(f"cannot reopen the {key} port: {error!r}", file=sys.stderr, flush=True)

    async def close(self) -> None:
        for server in (self._gateway, self._relay):
            if server:
                await server.close()

    async def _start_gateway(self, config: messages.GatewayConfig) -> int:
        from dradar_operator.sidecar.gateway.server import ModelGateway

        async with self._configuration_lock:
            spool_directory = self._directories.private
            gateway = self._gateway or ModelGateway(
                self._ports.gateway, spool_directory, self._journal, self._output_store, self._jobs, self._limits
            )
            await gateway.apply_config(config)
            self._gateway = gateway
            return gateway.listener.start_listening()

    async def _start_relay(self, request: messages.EgressRequest) -> int:
        from dradar_operator.sidecar.relay.server import EgressRelay

        async with self._configuration_lock:
            relay = self._relay or EgressRelay(self._ports.relay, self._directories, self._journal)
            await relay.enter_phase(request)
            self._relay = relay
            return relay.listener.start_listening()
