"""Checks that need the operator's discovery API."""

import asyncio
import functools
from importlib.metadata import version

from dradar_operator.api.http.discovery import CheckResult, OperatorInfo
from dradar_operator.cli.client.discovery import DiscoveryClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.doctor import capacity, network
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.cli.errors import CommandError


class OperatorChecks:
    """The checks share one lookup of the operator. If it fails, all but `check_version` raise CommandError."""

    def __init__(self, session: ClusterSession) -> None:
        self._session = session

    @functools.cached_property
    def _discovery_task(self) -> asyncio.Task[tuple[DiscoveryClient, OperatorInfo]]:
        async def discover_operator() -> tuple[DiscoveryClient, OperatorInfo]:
            client = await DiscoveryClient.locate_operator(self._session)
            return client, await client.fetch_operator_info()

        return asyncio.create_task(discover_operator())

    async def check_version(self) -> DoctorResult:
        try:
            _, info = await self._discovery_task
        except CommandError as error:
            hint = "Ask the admin to check the Helm release and the operator's log."
            return DoctorResult(DoctorStatus.FAILED, f"The operator is unreachable: {error}.", hint)
        if info.version != (client_version := version("dradar-operator")):
            message = f"The operator's version is {info.version}, but this command's is {client_version}."
            return DoctorResult(DoctorStatus.WARNING, message, "Install the same release.")
        return DoctorResult(DoctorStatus.OK, f"Version {info.version} is running.")

    async def check_store(self) -> DoctorResult:
        client, _ = await self._discovery_task
        return _convert_result(await client.check_store(), "Ask the admin to repair the store or to free space in it.")

    async def check_capacity(self) -> DoctorResult:
        _, info = await self._discovery_task
        return await capacity.check_capacity(self._session, info.task_resources)

    async def check_contract(self, library: str) -> DoctorResult:
        client, _ = await self._discovery_task
        hint = (
            "Only `run` needs DRadar. Retry in a minute or with another --library, "
            "or see docs/reference/dradar-contract.md."
        )
        return _convert_result(await client.check_contract(library), hint)

    async def check_network(self, *, skip: bool) -> DoctorResult:
        _, info = await self._discovery_task
        if skip:
            return DoctorResult(DoctorStatus.UNKNOWN, "Skipped because of --quick.")
        return await network.check_network(self._session, info)


def _convert_result(result: CheckResult, failure_hint: str) -> DoctorResult:
    if result.passed is None:
        return DoctorResult(DoctorStatus.UNKNOWN, result.message)
    if result.passed:
        return DoctorResult(DoctorStatus.OK, result.message)
    return DoctorResult(DoctorStatus.FAILED, result.message, failure_hint)
