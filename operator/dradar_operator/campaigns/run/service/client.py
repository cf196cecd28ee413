"""The HTTP client for DRadar. It follows no redirect and never retries, because its callers own the budgets."""

import asyncio
import contextlib
import math
import ssl
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, BinaryIO

import httpx
from pydantic import ConfigDict, Field

from dradar_operator.api.meta import Model
from dradar_operator.api.text import sanitize_line
from dradar_operator.campaigns.run.contract.radar_contract import CLIENT_VERSION
from dradar_operator.campaigns.run.responses.json_fields import ContractError, parse_object
from dradar_operator.campaigns.run.responses.options import EXECUTIONS_PATH
from dradar_operator.campaigns.run.responses.results import RadarErrorBody
from dradar_operator.campaigns.run.service.identity import ScoringIdentity
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.protocol.tls import create_client_context

MAX_RESPONSE_BYTES = 16 << 20
GET_TIMEOUT_SECONDS = 30
SOCKET_TIMEOUT_SECONDS = 120
MAX_RETRY_AFTER = timedelta(days=3650)
# Redacting a shorter key would corrupt unrelated text.
MIN_REDACTED_KEY_LENGTH = 8
NO_RESPONSE = 0


class RadarResponse(Model):
    """The result of one request. With the status NO_RESPONSE, the request's effect is unknown."""

    model_config = ConfigDict(frozen=True)

    received_at: datetime = Field(alias="at")
    status: int
    content: bytes = b""
    transport_error: str = Field(default="", alias="trouble")
    retry_at: datetime | None = None
    is_lookup: bool = Field(default=False, alias="lookup")

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_auth_error(self) -> bool:
        return self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

    @property
    def is_transient_error(self) -> bool:
        return self.status in (NO_RESPONSE, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or (
            self.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        )

    @property
    def is_html(self) -> bool:
        return self.content.lstrip().startswith(b"<")

    @property
    def is_json_success(self) -> bool:
        """Whether the request succeeded, and the body is a non-empty JSON object."""
        return self.is_success and bool(parse_object(self.content))

    @property
    def error_body(self) -> RadarErrorBody:
        return RadarErrorBody.from_json(parse_object(self.content))

    def format_summary(self) -> str:
        """Return one line for a condition's message."""
        if self.status == NO_RESPONSE:
            return f"no response ({self.transport_error})"
        if self.is_success:
            return f"HTTP {self.status}"
        error = self.error_body
        # A message about the account is private, and other users may read the task.
        details = filter(None, (error.code, None if self.is_auth_error else error.message))
        return sanitize_line(" ".join([f"HTTP {self.status}", *details]), 300)


def resolve_api_url(api_url: str, url: str) -> httpx.URL:
    """Resolve `url`, which DRadar supplied, against `api_url`. Raise ContractError if it has another origin."""
    base_url = httpx.URL(api_url)
    with contextlib.suppress(httpx.InvalidURL):
        resolved = base_url.join(url)
        if (resolved.scheme, resolved.netloc, resolved.userinfo) == ("https", base_url.netloc, b""):
            return resolved
    raise ContractError(f"the URL {sanitize_line(url, 200)} is not HTTPS on {base_url.host}")


class RadarClient:
    """A transport error is returned as a response with the status NO_RESPONSE, not raised."""

    def __init__(self, settings: RadarSettings, clock: Clock) -> None:
        tls_context = create_client_context()
        if settings.extra_ca:
            tls_context.load_verify_locations(cadata=settings.extra_ca)
        self._http = httpx.AsyncClient(
            verify=tls_context,
            # All users share this client, so it must store no cookie.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            headers={"User-Agent": CLIENT_VERSION},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            timeout=SOCKET_TIMEOUT_SECONDS,
        )
        self.settings = settings
        self._clock = clock

    async def close(self) -> None:
        await self._http.aclose()

    async def fetch_from_site(self, path: str) -> RadarResponse:
        return await self._send_request("GET", httpx.URL(self.settings.site_url).join(path), GET_TIMEOUT_SECONDS)

    async def fetch_from_api(self, url: str, query: dict[str, str] | None = None) -> RadarResponse:
        """Send an anonymous GET. `query` is merged into the query of `url`."""
        resolved = resolve_api_url(self.settings.api_url, url).copy_merge_params(query or {})
        return await self._send_request("GET", resolved, GET_TIMEOUT_SECONDS)

    async def look_up_execution(
        self,
        execution_id: str,
        identity: ScoringIdentity,
        timeout_seconds: float = GET_TIMEOUT_SECONDS,
        subresource: str = "",
    ) -> RadarResponse:
        url = resolve_api_url(self.settings.api_url, f"{EXECUTIONS_PATH}/{execution_id}{subresource}")
        response = await self._send_request("GET", url, min(timeout_seconds, GET_TIMEOUT_SECONDS), identity)
        return response.model_copy(update={"is_lookup": True})

    async def upload_bundle(
        self,
        url: str,
        identity: ScoringIdentity,
        metadata: bytes,
        bundle: BinaryIO,
        content_type: str,
        timeout_seconds: float,
    ) -> RadarResponse:
        parts = {"metadata": (None, metadata), "bundle": ("bundle", bundle, content_type)}
        resolved = resolve_api_url(self.settings.api_url, url)
        return await self._send_request("POST", resolved, timeout_seconds, identity, files=parts)

    async def _send_request(
        self,
        method: str,
        url: httpx.URL,
        timeout_seconds: float,
        identity: ScoringIdentity | None = None,
        **options: Any,
    ) -> RadarResponse:
        headers = {"Authorization": identity.authorization} if identity else {}
        try:
            async with (
                asyncio.timeout(timeout_seconds),
                self._http.stream(method, url, headers=headers, **options) as response,
            ):
                content = await _read_body(response)
        except (httpx.HTTPError, TimeoutError, ssl.SSLError) as error:
            message = f"{url.host}: {str(error) or type(error).__name__}"
            return RadarResponse(received_at=self._clock.now(), status=NO_RESPONSE, transport_error=message)
        if identity and len(identity.scoring_key) >= MIN_REDACTED_KEY_LENGTH:
            # Responses are stored as evidence, and an error page may echo the request.
            content = content.replace(identity.scoring_key.encode(), b"*" * len(identity.scoring_key))
        now = self._clock.now()
        retry_after_values = [response.headers.get("Retry-After", "")]
        if not response.is_success:
            retry_after_values.append(str(RadarErrorBody.from_json(parse_object(content)).retry_after_seconds))
        retry_at = max(filter(None, (_parse_retry_after(value, now) for value in retry_after_values)), default=None)
        return RadarResponse(received_at=now, status=response.status_code, content=content, retry_at=retry_at)


async def _read_body(response: httpx.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise httpx.ReadError(f"the response is larger than {MAX_RESPONSE_BYTES} bytes")
    return bytes(content)


def _parse_retry_after(value: str, now: datetime) -> datetime | None:
    """Parse a number of seconds or an HTTP date. Return None if `value` is neither."""
    with contextlib.suppress(ValueError):
        if math.isnan(seconds := float(value)):
            return None
        return now + timedelta(seconds=max(0, min(seconds, MAX_RETRY_AFTER.total_seconds())))
    with contextlib.suppress(ValueError, OverflowError):
        retry_at = parsedate_to_datetime(value)
        return retry_at.astimezone(UTC) if retry_at.tzinfo else retry_at.replace(tzinfo=UTC)
    return None
