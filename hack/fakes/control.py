"""The control API, through which a cluster test configures the fakes and reads their records."""

import asyncio
import io
import tarfile

from aiohttp import web
from aiohttp.typedefs import Handler

from fakes.provider.server import FakeProvider
from fakes.state import RouteFault, Submission
from fakes.tenants import DEFAULT_TENANT, Tenant, TenantRegistry

_TENANTS = web.AppKey("tenants", TenantRegistry)
_PROVIDER = web.AppKey("provider", FakeProvider)


def create_application(tenants: TenantRegistry, provider: FakeProvider) -> web.Application:
    """Return the control API's application."""
    control = web.Application(middlewares=[_convert_input_errors])
    control[_TENANTS], control[_PROVIDER] = tenants, provider
    control.add_routes(
        [
            web.get("/ready", _get_readiness),
            web.post("/tenants", _register_tenant),
            web.delete("/tenants/{tenant}", _delete_tenant),
            web.get("/provider", _list_provider_requests),
            web.post("/provider/release", _release_provider_requests),
        ]
    )
    for prefix in ("", "/tenants/{tenant}"):
        control.add_routes(
            [
                web.get(f"{prefix}/state", _get_state),
                web.get(f"{prefix}/held", _wait_for_held_agents),
                web.post(f"{prefix}/reset", _reset_state),
                web.post(f"{prefix}/settings", _update_settings),
                web.post(f"{prefix}/faults", _add_fault),
                web.post(f"{prefix}/release", _release_agents),
                web.get(f"{prefix}/submissions/{{execution_id}}/files", _download_submission_files),
                web.post(f"{prefix}/submissions/{{execution_id}}/grade", _grade_submission),
            ]
        )
    return control


async def _get_readiness(request: web.Request) -> web.Response:
    return web.json_response({})


async def _register_tenant(request: web.Request) -> web.Response:
    tenant = request.app[_TENANTS].register_tenant(**await request.json())
    return web.json_response({"name": tenant.name, "model": tenant.model, "github_id": tenant.github_id})


async def _delete_tenant(request: web.Request) -> web.Response:
    request.app[_TENANTS].delete_tenant(_get_tenant(request).name)
    return web.json_response({})


async def _list_provider_requests(request: web.Request) -> web.Response:
    return web.json_response({"requests": request.app[_PROVIDER].list_requests(**request.query)})


async def _release_provider_requests(request: web.Request) -> web.Response:
    return web.json_response({"released": request.app[_PROVIDER].release_requests(**await request.json())})


async def _get_state(request: web.Request) -> web.Response:
    return web.json_response(_get_tenant(request).state.to_json())


async def _wait_for_held_agents(request: web.Request) -> web.Response:
    state, count = _get_tenant(request).state, int(request.query.get("count", 1))
    timeout_seconds = float(request.query.get("timeout_seconds", 60))
    try:
        async with asyncio.timeout(timeout_seconds):
            await state.wait_for_held_agents(count)
    except TimeoutError:
        message = f"expected {count} held agents within {timeout_seconds:g} s, got {state.count_held_agents()}"
        raise web.HTTPRequestTimeout(text=message) from None
    return web.json_response(state.to_json())


async def _reset_state(request: web.Request) -> web.Response:
    _get_tenant(request).state.reset()
    return web.json_response({})


async def _update_settings(request: web.Request) -> web.Response:
    tenant, changes = _get_tenant(request), await request.json()
    tenant.reject_shared_settings(changes)
    tenant.state.update_settings(**changes)
    return web.json_response(tenant.state.settings.model_dump())


async def _add_fault(request: web.Request) -> web.Response:
    tenant, fault = _get_tenant(request), RouteFault(**await request.json())
    tenant.reject_shared_route(fault.route)
    tenant.state.faults.append(fault)
    return web.json_response({})


async def _release_agents(request: web.Request) -> web.Response:
    selector = await request.json() if request.body_exists else {}
    return web.json_response({"released": _get_tenant(request).state.release_agents(**selector)})


async def _download_submission_files(request: web.Request) -> web.Response:
    files = _get_imported_submission(request).contents or {}
    return web.Response(body=_pack_tar(files), content_type="application/x-tar")


async def _grade_submission(request: web.Request) -> web.Response:
    _get_imported_submission(request).score = float((await request.json()).get("score"))
    return web.json_response({})


def _get_tenant(request: web.Request) -> Tenant:
    name = request.match_info.get("tenant", DEFAULT_TENANT)
    tenant = request.app[_TENANTS].get(name)
    if tenant is None:
        raise web.HTTPNotFound(text=f"tenant {name!r} not found")
    return tenant


def _get_imported_submission(request: web.Request) -> Submission:
    execution_id = request.match_info["execution_id"]
    submission = _get_tenant(request).state.submissions.get(execution_id)
    if submission is None or submission.contents is None:
        raise web.HTTPNotFound(text=f"execution {execution_id!r} has no upload of an imported task")
    return submission


def _pack_tar(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name.lstrip("/"))
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@web.middleware
async def _convert_input_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (ValueError, TypeError) as error:
        return web.json_response({"error": str(error)}, status=400)
