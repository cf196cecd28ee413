"""The fake DRadar server's routes, with tenant selection, authentication, fault injection and error responses."""

import asyncio
import re
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from aiohttp import web

from fakes import environments, multipart, progress, submissions
from fakes.api_variants import API_VARIANTS
from fakes.catalog import SKILL, RadarCatalog
from fakes.schemas import UUID4_HEX
from fakes.state import SCORING_KEY, FakeRadarError, ProtocolViolationError, Route, RouteFault, check_request
from fakes.tenants import Tenant, TenantRegistry

Handler = Callable[[web.Request], Awaitable[web.Response]]
TenantHandler = Callable[[web.Request, RadarCatalog], Awaitable[web.Response]]

_AUTHENTICATED_ROUTES = {"upload", "lookup", "progress", "progress_view"}
_RECOMMENDATION_PARAMETERS = {"harness", "library", "model", "effort"}


class FakeRadarApi:
    def __init__(self, tenants: TenantRegistry) -> None:
        self._tenants = tenants

    def create_application(self) -> web.Application:
        """Return the application for the HTTPS port."""
        routes: list[tuple[Route, str, str, TenantHandler]] = [
            ("skill", "GET", "/skill/dradar.md", self._get_skill),
            ("skill_manifest", "GET", "/v2/dradar.json", self._get_skill_manifest),
            ("options", "GET", "/api/v2/agent/options", self._get_options),
            ("helper", "GET", "/api/v2/agent/helpers/{library}/{digest}.tar.gz", self._download_helper),
            ("mapping", "GET", environments.MAPPING_PATH, self._get_mapping),
            ("lookup", "GET", "/api/v2/agent/executions/{execution_id}", self._get_result),
            ("progress", "POST", progress.PROGRESS_PATH, self._post_progress),
            ("progress_view", "GET", progress.PROGRESS_PATH, self._get_progress),
        ]
        for path in {api_variant.recommendation_path for api_variant in API_VARIANTS.values()}:
            routes.append(("recommendation", "GET", path, self._get_recommendation))
        for path in {api_variant.results_path for api_variant in API_VARIANTS.values()}:
            routes.append(("upload", "POST", path, self._post_upload))

        app = web.Application()
        app.add_routes(
            web.route(method, path, self._wrap_handler(name, handler)) for name, method, path, handler in routes
        )
        app.router.add_head("/", _answer_tls_probe)
        app.router.add_route("*", "/{path:.*}", self._wrap_handler("unknown", _reject_unknown_route))
        return app

    def _wrap_handler(self, route: str, handler: TenantHandler) -> Handler:
        async def handle_request(request: web.Request) -> web.Response:
            tenant = self._identify_tenant(route, request)
            try:
                _check_query_and_headers(route, request)
                self._check_scoring_key(route, request, tenant)
                return await handler(request, tenant.catalog)
            except FakeRadarError as error:
                if isinstance(error, ProtocolViolationError):
                    error.route = route
                    tenant.state.violations.append(error)
                return self._build_error_response(error.status, error.code, error.message)

        async def handle_with_faults(request: web.Request) -> web.Response:
            state = self._identify_tenant(route, request).state
            state.requests[route].append(state.now())
            state.request_routes.append(route)
            fault = state.take_fault(route)
            response = await (self._inject_fault(fault, request, handle_request) if fault else handle_request(request))
            # Read the whole body first: a client that is still sending could miss the response.
            await request.release()
            return response

        return handle_with_faults

    def _identify_tenant(self, route: str, request: web.Request) -> Tenant:
        if route in _AUTHENTICATED_ROUTES:
            scheme_and_id = request.headers.get("Authorization", "").partition(":")[0]
            return self._tenants.select_tenant(lambda tenant: scheme_and_id == f"DRadar-Scoring {tenant.github_id}")
        if route == "recommendation":
            return self._tenants.select_tenant(lambda tenant: tenant.model == request.query.get("model"))
        return self._tenants.default

    def _check_scoring_key(self, route: str, request: web.Request, tenant: Tenant) -> None:
        catalog, settings = tenant.catalog, tenant.state.settings
        if route == "lookup" and not settings.lookup_checks_key_first:
            submissions.get_result(catalog, _parse_execution_id(request))
        if (
            route in _AUTHENTICATED_ROUTES
            and request.headers["Authorization"] != f"DRadar-Scoring {tenant.github_id}:{SCORING_KEY}"
        ):
            raise FakeRadarError(settings.wrong_key_status, "invalid_identity", "unknown GitHub ID or scoring key")

    async def _inject_fault(self, fault: RouteFault, request: web.Request, handler: Handler) -> web.Response:
        match fault.action:
            case "status":
                response = self._build_error_response(fault.status, fault.code, "injected fault", fault.retryable)
                if fault.body is not None:
                    response = web.json_response(fault.body, status=fault.status)
                if fault.retry_after is not None:
                    response.headers["Retry-After"] = str(fault.retry_after)
                return response
            case "html":
                status = fault.status if "status" in fault.model_fields_set else 200
                page = "<!doctype html><title>Please wait</title>"
                return web.Response(text=page, content_type="text/html", status=status)
            case "stall":
                await asyncio.sleep(fault.seconds)
                return await handler(request)
            case "drop_before" | "drop_after":
                if fault.action == "drop_after":
                    await handler(request)
                if request.transport:
                    request.transport.abort()
                raise asyncio.CancelledError  # aiohttp also cancels a handler whose client has disconnected

    def _build_error_response(
        self, status: int, code: str, message: str, retryable: bool | None = None
    ) -> web.Response:
        retryable = status in (429, 503) if retryable is None else retryable
        return web.json_response(
            self._tenants.default.catalog.api_variant.build_error(code, message, retryable), status=status
        )

    async def _get_skill(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        return web.Response(body=SKILL, content_type="text/markdown")

    async def _get_skill_manifest(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        return web.json_response(catalog.build_skill_manifest())

    async def _get_options(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        return web.json_response(replace(catalog, extra_models=self._tenants.list_models()).build_options())

    async def _get_recommendation(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        _check_path(request, catalog.api_variant.recommendation_path)
        return web.json_response(catalog.recommend_task(request.query))

    async def _download_helper(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        return web.Response(body=catalog.get_helper_content(**request.match_info), content_type="application/gzip")

    async def _get_mapping(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        owner = self._tenants.select_tenant(lambda tenant: request.match_info["digest"] in tenant.state.mappings)
        return web.Response(body=owner.catalog.get_mapping(**request.match_info), content_type="application/json")

    async def _post_upload(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        _check_path(request, catalog.api_variant.results_path)
        with tempfile.TemporaryDirectory(prefix="fake-upload-") as directory:
            upload = await multipart.receive_upload(request, Path(directory, "bundle"))
            return web.json_response(await submissions.accept_upload(catalog, upload), status=202)

    async def _get_result(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        return web.json_response(submissions.get_result(catalog, _parse_execution_id(request)))

    async def _post_progress(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        self._check_progress_enabled(catalog)
        check_request(
            request.content_type == "application/json",
            "bad_content_type",
            f"Content-Type must be application/json, got {request.content_type}",
            415,
        )
        body, if_match = await request.read(), request.headers.get("If-Match")
        return web.json_response(progress.record_report(catalog.state, _parse_execution_id(request), body, if_match))

    async def _get_progress(self, request: web.Request, catalog: RadarCatalog) -> web.Response:
        self._check_progress_enabled(catalog)
        return web.json_response(progress.get_latest_receipt(catalog.state, _parse_execution_id(request)))

    def _check_progress_enabled(self, catalog: RadarCatalog) -> None:
        check_request(
            catalog.state.settings.progress, "progress_disabled", "client_contract.progress.enabled is false", 404
        )


def _check_query_and_headers(route: str, request: web.Request) -> None:
    allowed_names = _RECOMMENDATION_PARAMETERS if route == "recommendation" else set()
    names = list(request.query)
    is_valid_query = set(names) <= allowed_names and len(set(names)) == len(names)
    check_request(
        is_valid_query,
        "unexpected_parameter",
        f"query parameters must be unique and in {sorted(allowed_names)}, got {names}",
        400,
    )

    authorization = request.headers.get("Authorization", "")
    if route in _AUTHENTICATED_ROUTES:
        is_well_formed = re.fullmatch(r"DRadar-Scoring \d+:\S+", authorization)
        check_request(is_well_formed, "unauthenticated", "the Authorization header is absent or malformed", 401)
    elif route != "unknown":
        has_scoring_key = any(SCORING_KEY in value for value in request.headers.values())
        is_anonymous = not (authorization or has_scoring_key or request.cookies)
        check_request(
            is_anonymous, "credentials_on_anonymous_route", f"route {route} must be requested without credentials", 400
        )


def _parse_execution_id(request: web.Request) -> str:
    execution_id = request.match_info["execution_id"]
    check_request(
        re.fullmatch(UUID4_HEX, execution_id),
        "bad_execution_id",
        f"execution_id must be a UUIDv4 in 32 lowercase hex digits, got {execution_id!r}",
    )
    return execution_id


def _check_path(request: web.Request, expected_path: str) -> None:
    check_request(
        request.path == expected_path, "unknown_route", f"expected path {expected_path}, got {request.path}", 404
    )


async def _answer_tls_probe(request: web.Request) -> web.Response:
    return web.Response()


async def _reject_unknown_route(request: web.Request, catalog: RadarCatalog) -> web.Response:
    raise ProtocolViolationError(404, "unknown_route", f"{request.method} {request.path}")
