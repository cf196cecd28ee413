"""Runs all checks concurrently, and prints their results in a fixed order."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pydantic import ValidationError
from rich.table import Table
from rich.text import Text

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.doctor import cluster, credentials
from dradar_operator.cli.doctor.operator import OperatorChecks
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.output import print_document
from dradar_operator.cli.views.console import create_console
from dradar_operator.kube.client import KubeError

_STATUS_STYLES = {
    DoctorStatus.OK: "green",
    DoctorStatus.WARNING: "yellow",
    DoctorStatus.FAILED: "bold red",
    DoctorStatus.UNKNOWN: "yellow",
}

type _Check = Callable[[], Awaitable[DoctorResult]]


@dataclass(frozen=True)
class DoctorOptions:
    skip_network: bool
    library: str
    scoring_secret: str | None
    model_secret: str | None
    provider_secret: str | None


async def run_checks(session: ClusterSession, options: DoctorOptions, output_format: str) -> bool:
    """Print each result, and return whether no check failed. If the API server check fails, skip the others."""
    console, is_table = create_console(), output_format == "table"
    results: dict[str, DoctorResult] = {}

    async def record_result(name: str, pending_result: Awaitable[DoctorResult]) -> DoctorResult:
        with console.status(f"Checking: {name}") if is_table else contextlib.nullcontext():
            results[name] = await pending_result
        if is_table:
            console.print(_render_result(name, results[name]))
        return results[name]

    if (await record_result("cluster", cluster.check_api_server(session))).status == DoctorStatus.OK:
        async with asyncio.TaskGroup() as group:
            tasks = {
                name: group.create_task(_run_check(check)) for name, check in _list_checks(session, options).items()
            }
            for name, task in tasks.items():
                await record_result(name, task)
    if not is_table:
        print_document(
            {"checks": [{"name": name, **result.to_json()} for name, result in results.items()]}, output_format
        )
    return all(result.status != DoctorStatus.FAILED for result in results.values())


def _list_checks(session: ClusterSession, options: DoctorOptions) -> dict[str, _Check]:
    """Return the checks by name. Scripts select results by these names in `-o json`."""
    operator = OperatorChecks(session)
    return {
        "CRDs": lambda: cluster.check_crds(session),
        "operator": operator.check_version,
        "store": operator.check_store,
        "rights": lambda: cluster.check_permissions(session),
        "room": operator.check_capacity,
        "scoring identity": lambda: credentials.check_scoring_identity(session, options.scoring_secret),
        "model login": lambda: credentials.check_model_login(session, options.model_secret),
        "provider key": lambda: credentials.check_provider_key(session, options.provider_secret),
        "contract": lambda: operator.check_contract(options.library),
        "network": lambda: operator.check_network(skip=options.skip_network),
    }


async def _run_check(check: _Check) -> DoctorResult:
    """Convert errors to an unknown result, without the API server's message, which may name the user or the server."""
    try:
        return await check()
    except CommandError:
        message = "This check requires a running operator."
    except ValidationError:
        message = "The response has the schema of another release."
    except KubeError as error:
        if error.status == 403:
            message = "RBAC or a cluster policy forbids this check."
        else:
            message = f"The Kubernetes API {f'returned HTTP {error.status}' if error.status else 'did not respond'}."
    return DoctorResult(DoctorStatus.UNKNOWN, message)


def _render_result(name: str, result: DoctorResult) -> Table:
    grid = Table.grid(padding=(0, 2))
    for width in (7, 16, None):
        grid.add_column(width=width, overflow="fold")
    grid.add_row(Text(result.status, _STATUS_STYLES[result.status]), name, Text(sanitize_line(result.message)))
    if result.hint:
        grid.add_row("", "", Text(sanitize_line(result.hint), "bold"))
    return grid
