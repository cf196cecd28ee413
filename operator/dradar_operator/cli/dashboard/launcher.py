"""Starts the dashboard's server with a data source backed by the user's cluster session."""

import asyncio
import contextlib
import os
import posixpath
import signal
import tempfile
import threading
import webbrowser
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

from pydantic import ValidationError

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.results import fetch_results
from dradar_operator.cli.client.session import VERSION_MISMATCH_MESSAGE, ClusterSession
from dradar_operator.cli.client.task_list import fetch_task_rows
from dradar_operator.cli.dashboard.access import render_redirect_page
from dradar_operator.cli.dashboard.server import run_dashboard_server
from dradar_operator.cli.dashboard.source import PageUnavailableError, TaskEvidenceReader
from dradar_operator.cli.errors import CommandError
from dradar_operator.evidence import layout
from dradar_operator.kube.client import KubeError, KubeNotFoundError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


async def serve_dashboard(session: ClusterSession, port: int, open_browser: bool) -> None:
    """Serve until SIGINT or SIGTERM. A `port` of 0 selects a free port."""
    await session.list_campaigns()  # Report an unreachable cluster in the terminal instead of on a page.
    async with contextlib.AsyncExitStack() as stack:
        try:
            url = await stack.enter_async_context(run_dashboard_server(ClusterDashboardSource(session), port))
        except (OSError, OverflowError) as error:
            cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "no such port"
            raise CommandError(f"cannot listen on port {port}: {cause}; select another with --port") from None
        stop_event = stack.enter_context(_catch_stop_signals())
        print(f"Serving the dashboard of namespace {session.namespace} at\n\n  {url}\n", flush=True)
        print("Anyone with this URL has your read access. Press Ctrl-C to stop.", flush=True)
        if open_browser:
            _open_in_browser(url, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dradar-"))))
        await stop_event.wait()


def _open_in_browser(url: str, private_directory: Path) -> None:
    """Open `url` through a redirect file, because other local users can read a browser's arguments."""
    file = private_directory / "dashboard.html"
    file.write_text(render_redirect_page(url), "utf-8")
    # Some browsers return only when they exit.
    threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()


@contextlib.contextmanager
def _catch_stop_signals() -> Iterator[asyncio.Event]:
    loop, stop_event = asyncio.get_running_loop(), asyncio.Event()
    previous_handlers = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop_event.set)) for number in _STOP_SIGNALS
    }
    try:
        yield stop_event
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _translate_errors() -> Iterator[None]:
    """Re-raise client errors as the error that the dashboard displays in place of a page."""
    try:
        yield
    except (CommandError, KubeError) as error:
        raise PageUnavailableError(str(error)) from None
    except ValidationError:
        raise PageUnavailableError(VERSION_MISMATCH_MESSAGE) from None


class ClusterDashboardSource:
    """The dashboard's data source, which reads the cluster with the user's credentials."""

    def __init__(self, session: ClusterSession) -> None:
        self._session = session
        self.namespace = session.namespace

    async def list_campaigns(self) -> list[Campaign]:
        with _translate_errors():
            return await self._session.list_campaigns()

    async def get_campaign(self, name: str) -> Campaign:
        with _translate_errors():
            return await self._session.get_campaign(name)

    async def list_task_rows(self, campaign: Campaign) -> list[TaskRow]:
        with _translate_errors():
            return await fetch_task_rows(self._session, campaign)

    async def get_results(self, campaign: Campaign) -> CampaignResults:
        with _translate_errors():
            return await fetch_results(self._session, campaign)

    async def get_task(self, name: str) -> tuple[DRadarTask, Campaign, TaskEvidenceReader]:
        with _translate_errors():
            task = await self._session.get_task(name)
            campaign = await self._session.get_owner_campaign(task)
            return task, campaign, _RemoteTaskEvidence(EvidenceClient(self._session, campaign), task.name)


class _RemoteTaskEvidence:
    """One task's evidence. A job's output that is not stored yet is read from the Pod, through the operator."""

    def __init__(self, client: EvidenceClient, task_name: str) -> None:
        self._client = client
        self._task_name = task_name
        self._directory = layout.get_task_path(task_name)

    async def get_file_sizes(self) -> dict[str, int]:
        with _translate_errors():
            return await self._client.fetch_file_sizes(self._directory)

    async def stream_file(self, path: str, offset: int) -> AsyncGenerator[bytes]:
        stored_chunks = self._client.stream_route("file", path=f"{self._directory}/{path}", offset=str(offset))
        with _translate_errors():
            try:
                async with contextlib.aclosing(stored_chunks):
                    async for chunk in stored_chunks:
                        yield chunk
            except KubeNotFoundError:
                job, _, stream = posixpath.basename(path).rpartition(".")
                if path != layout.get_stream_path(job, stream):
                    raise
                log_query = {"task": self._task_name, "job": job, "stream": stream}
                while chunk := await self._client.fetch_route("log", **log_query, offset=str(offset)):
                    offset += len(chunk)
                    yield chunk
