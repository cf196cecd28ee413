"""Client of the Pod's model gateway, for the programs that run in place of an agent."""

import json
import os
import ssl
import time
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from dradar_operator.protocol.provider_errors import is_retryable_error, is_unknown_route_error
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.http_client import REQUEST_ERRORS, send_request

MAX_ATTEMPTS = 6
MAX_BACKOFF_SECONDS = 60
MAX_RESPONSE_BYTES = 64 << 20
REQUEST_TIMEOUT_SECONDS = 900
_REQUIRED_VARIABLES = ("DRADAR_GATEWAY_URL", "DRADAR_GATEWAY_KEY", "DRADAR_MODEL")


class UnknownRouteError(ToolboxError):
    """The provider does not serve this API, but may serve another."""


class TransientError(ToolboxError):
    """The same request may succeed after a delay."""

    def __init__(self, message: str, retry_after_header: str = "") -> None:
        super().__init__(message)
        self.retry_after_seconds = int(retry_after_header[:9]) if retry_after_header.isdecimal() else None


class ModelClient:
    """Configured by environment variables. It uses no proxy, because the gateway is on the loopback interface."""

    def __init__(self) -> None:
        if missing_names := [name for name in _REQUIRED_VARIABLES if not os.environ.get(name)]:
            raise ToolboxError(f"Required environment variables are not set: {', '.join(missing_names)}.")
        url, self._api_key, self._model = (os.environ[name] for name in _REQUIRED_VARIABLES)
        parts = urlsplit(url.rstrip("/"))
        if parts.scheme != "http" or not parts.hostname:
            raise ToolboxError("DRADAR_GATEWAY_URL must be the gateway's http:// address, ending in /v1.")
        self._base_url = f"http://{parts.netloc}{parts.path}"
        # Unused on http://, but without a context httpx would load its CA bundle for every request.
        self._tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def post_json(self, route: str, body: dict[str, Any]) -> Any:
        """Return the parsed response, retrying transient errors with backoff. Raise ToolboxError on failure."""
        content = json.dumps({"model": self._model, **body}).encode()
        for attempt in range(1, MAX_ATTEMPTS):
            try:
                return self._post_once(route, content)
            except TransientError as error:
                delay_seconds = 2**attempt if error.retry_after_seconds is None else error.retry_after_seconds
                time.sleep(min(delay_seconds, MAX_BACKOFF_SECONDS))
        return self._post_once(route, content)

    def _post_once(self, route: str, content: bytes) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._api_key}"}
        if route == "/messages":
            headers["anthropic-version"] = "2023-06-01"
        try:
            response = send_request(
                "POST",
                self._base_url + route,
                headers,
                content,
                tls_context=self._tls_context,
                timeout_seconds=REQUEST_TIMEOUT_SECONDS,
                max_body_bytes=MAX_RESPONSE_BYTES,
            )
        except REQUEST_ERRORS as error:
            raise TransientError(f"POST {route} to the gateway failed: {error!r}") from None
        text = response.body.decode("utf-8-sig", "replace")
        if response.status != HTTPStatus.OK:
            message = f"POST {route} returned status {response.status}: {text[:300]}"
            if is_unknown_route_error(response.status):
                raise UnknownRouteError(message)
            if is_retryable_error(response.status, text, response.get_header("x-should-retry")):
                raise TransientError(message, response.get_header("Retry-After"))
            raise ToolboxError(message)
        try:
            return json.loads(text)
        except ValueError, RecursionError:
            raise ToolboxError(f"The response to POST {route} is not JSON: {text[:200]}") from None
