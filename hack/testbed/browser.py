"""Controls headless Chromium through the DevTools protocol."""

import asyncio
import contextlib
import itertools
import json
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp

from testbed import packages
from testbed.process import ToolingError

_CHROMIUM_FLAGS = (
    "--headless",
    "--no-sandbox",  # Chromium's sandbox does not run as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
)
_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.02
_MAX_POLLS = round(_TIMEOUT_SECONDS / _POLL_INTERVAL_SECONDS)
# A new document has a new `window`, without this property.
_MARK_PAGE_SCRIPT = "window.isPreviousPage = true"
_NEXT_PAGE_CONDITION = "!window.isPreviousPage && document.querySelector('h1')"


class HeadlessBrowser:
    """One browser tab."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._message_ids = itertools.count(1)
        self._session: dict[str, str] = {}
        self.requested_urls: list[str] = []
        self.page_errors: list[str] = []
        """Uncaught exceptions and Content Security Policy violations."""

    async def attach_to_new_tab(self) -> None:
        target = await self._call_method("Target.createTarget", url="about:blank")
        self._session = await self._call_method("Target.attachToTarget", **target, flatten=True)
        for domain in ("Network", "Log", "Runtime"):
            await self._call_method(f"{domain}.enable")

    async def _call_method(self, method: str, **params: object) -> Any:
        """Send a DevTools command and return its result. Record the events that arrive before the response."""
        message_id = next(self._message_ids)
        await self._socket.send_json({"id": message_id, "method": method, "params": params, **self._session})
        while (message := await self._socket.receive_json(timeout=_TIMEOUT_SECONDS)).get("id") != message_id:
            match message:
                case {"method": "Network.requestWillBeSent", "params": {"request": {"url": url}}}:
                    self.requested_urls.append(url)
                case {"method": "Runtime.exceptionThrown"} | {"params": {"entry": {"source": "security"}}}:
                    self.page_errors.append(json.dumps(message))
        return message.get("result", {})

    async def evaluate_expression(self, expression: str) -> Any:
        """Return the value of a JavaScript expression, or None if evaluation fails, as it can during navigation."""
        response = await self._call_method("Runtime.evaluate", expression=expression, returnByValue=True)
        return response.get("result", {}).get("value")

    async def wait_until(self, condition: str) -> None:
        """Poll until the page has loaded and the JavaScript expression `condition` is truthy."""
        for _ in range(_MAX_POLLS):
            if await self.evaluate_expression(f"document.readyState == 'complete' && Boolean({condition})"):
                return
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        page_text = await self.evaluate_expression("document.body.innerText")
        raise ToolingError(f"timed out after {_TIMEOUT_SECONDS} s waiting for {condition}; page text: {page_text}")

    async def navigate_with_script(self, script: str) -> None:
        """Run a script that causes a navigation, such as a click, and wait for the next page that has a heading."""
        await self.evaluate_expression(f"{_MARK_PAGE_SCRIPT}; {script}")
        await self.wait_until(_NEXT_PAGE_CONDITION)

    async def open_url(self, url: str) -> None:
        await self.evaluate_expression(_MARK_PAGE_SCRIPT)
        await self._call_method("Page.navigate", url=url)
        await self.wait_until(_NEXT_PAGE_CONDITION)

    async def emulate_display(self, color_scheme: str, width: int = 1280, height: int = 800) -> None:
        """Emulate a `prefers-color-scheme` value and a viewport size in pixels."""
        features = [{"name": "prefers-color-scheme", "value": color_scheme}]
        await self._call_method("Emulation.setEmulatedMedia", features=features)
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        await self._call_method("Emulation.setDeviceMetricsOverride", **metrics)


@contextlib.asynccontextmanager
async def open_browser(profile_directory: Path) -> AsyncIterator[HeadlessBrowser]:
    """Start Chromium, installing it if necessary, and yield a blank tab."""
    if not shutil.which("chromium"):
        packages.ensure_debian_packages(["chromium"])
    devnull = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        "chromium", *_CHROMIUM_FLAGS, f"--user-data-dir={profile_directory}", stdout=devnull, stderr=devnull
    )
    try:
        port, path = await _wait_for_devtools_address(profile_directory / "DevToolsActivePort")
        async with aiohttp.ClientSession() as http, http.ws_connect(f"ws://127.0.0.1:{port}{path}") as socket:
            await (browser := HeadlessBrowser(socket)).attach_to_new_tab()
            yield browser
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def _wait_for_devtools_address(file: Path) -> list[str]:
    """Return the DevTools port and WebSocket path, once Chromium has written them to `file`."""
    for _ in range(_MAX_POLLS):
        with contextlib.suppress(FileNotFoundError):
            if len(lines := (await asyncio.to_thread(file.read_text)).split()) == 2:
                return lines
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)
    raise ToolingError(f"Chromium did not write {file} within {_TIMEOUT_SECONDS} s")
