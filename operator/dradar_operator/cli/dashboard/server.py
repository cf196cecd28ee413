"""The dashboard's routes, and its HTTP server on the loopback interface."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.resources import files

import htpy as h
from aiohttp import web
from aiohttp.typedefs import Handler

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.dashboard.access import AccessControl
from dradar_operator.cli.dashboard.layout import SCRIPT_PATH, STYLESHEET_PATH, DashboardPage, render_document
from dradar_operator.cli.dashboard.pages.campaign import build_report_page, build_tasks_page, build_timeline_page
from dradar_operator.cli.dashboard.pages.campaign_list import build_campaign_list_page
from dradar_operator.cli.dashboard.pages.file import build_file_page
from dradar_operator.cli.dashboard.pages.task import build_task_page
from dradar_operator.cli.dashboard.pages.task_list import TaskFilter
from dradar_operator.cli.dashboard.source import DashboardSource, PageUnavailableError
from dradar_operator.cli.dashboard.urls import PagePath
from dradar_operator.report.render.html_elements import read_report_stylesheet

_LOOPBACK_ADDRESS = "127.0.0.1"
_SHUTDOWN_TIMEOUT_SECONDS = 0.5
_MAX_INTEGER_DIGITS = 15

type _PageBuilder = Callable[[_PageQuery], Awaitable[DashboardPage]]


@contextlib.asynccontextmanager
async def run_dashboard_server(source: DashboardSource, port: int) -> AsyncIterator[str]:
    """Run the server and yield its login URL. Port 0 selects a free port. Raises OSError if it cannot listen."""
    access_control, application = AccessControl(), web.Application()
    access_control.install_middleware(application)
    for path, handler in _create_handlers(source).items():
        application.router.add_get(access_control.base_path + path, handler)
    runner = web.AppRunner(
        application, access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, _LOOPBACK_ADDRESS, port).start()
        yield f"http://{_LOOPBACK_ADDRESS}:{runner.addresses[0][1]}{access_control.login_path}"
    finally:
        await runner.cleanup()


class _PageQuery:
    """The query parameters of a request. A missing parameter is "" or 0."""

    def __init__(self, request: web.Request) -> None:
        self._parameters = request.query
        self.names = self._parameters.getall("name", [])
        self.name = self.get_text("name")

    def get_text(self, key: str) -> str:
        return self._parameters.get(key, "")

    def get_integer(self, key: str) -> int:
        text = self.get_text(key) or "0"
        if not text.isdecimal() or len(text) > _MAX_INTEGER_DIGITS:
            expected = f"a non-negative integer of at most {_MAX_INTEGER_DIGITS} digits"
            raise web.HTTPBadRequest(text=f"{key} must be {expected}, got {text!r}")
        return int(text)

    def get_task_filter(self) -> TaskFilter:
        return TaskFilter(self.get_text("status"), self.get_text("search").strip())


def _create_handlers(source: DashboardSource) -> dict[str, Handler]:
    page_builders: dict[str, _PageBuilder] = {
        PagePath.CAMPAIGN_LIST: lambda _query: build_campaign_list_page(source),
        PagePath.CAMPAIGN: lambda query: build_tasks_page(
            source, query.name, query.get_task_filter(), query.get_integer("page")
        ),
        PagePath.TIMELINE: lambda query: build_timeline_page(source, query.name, query.get_integer("page")),
        PagePath.REPORT: lambda query: build_report_page(source, query.names),
        PagePath.TASK: lambda query: build_task_page(
            source, query.names, query.get_text("tab"), query.get_integer("page")
        ),
        PagePath.FILE: lambda query: build_file_page(
            source, query.name, query.get_text("path"), query.get_integer("offset")
        ),
    }
    stylesheet = read_report_stylesheet() + _read_static_file(STYLESHEET_PATH)
    return {path: _create_page_handler(builder, source.namespace) for path, builder in page_builders.items()} | {
        STYLESHEET_PATH: _create_static_handler(stylesheet, "text/css"),
        SCRIPT_PATH: _create_static_handler(_read_static_file(SCRIPT_PATH), "text/javascript"),
    }


def _read_static_file(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _create_page_handler(build_page: _PageBuilder, namespace: str) -> Handler:
    async def handle_request(request: web.Request) -> web.Response:
        try:
            page, status = await build_page(_PageQuery(request)), 200
        except PageUnavailableError as error:
            content = h.h1["Not available"], h.p(".notice.mixed")[sanitize_line(str(error))]
            page, status = DashboardPage("Not available", content), 503
        return web.Response(text=render_document(page, namespace), status=status, content_type="text/html")

    return handle_request


def _create_static_handler(content: str, content_type: str) -> Handler:
    async def handle_request(_request: web.Request) -> web.Response:
        return web.Response(text=content, content_type=content_type)

    return handle_request
