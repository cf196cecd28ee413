"""One HTTP request with a bounded response body, on httpx."""

import ssl
import urllib.request
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx

REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, OSError)


@dataclass(frozen=True)
class BoundedResponse:
    status: int
    headers: httpx.Headers
    body: bytes

    def get_header(self, name: str) -> str:
        """Return the header's first value, or an empty string."""
        return next(iter(self.headers.get_list(name)), "")


def send_request(
    method: str,
    url: str,
    headers: dict[str, str],
    content: bytes | None = None,
    *,
    tls_context: ssl.SSLContext,
    proxy_url: str | None = None,
    timeout_seconds: float,
    max_body_bytes: int,
) -> BoundedResponse:
    """Return the response with its body truncated to `max_body_bytes`. Raise one of `REQUEST_ERRORS` on failure.

    No redirect is followed and no cookie is stored, so credentials go only to `url`. The body is not decompressed,
    so the limit bounds memory use.
    """
    with httpx.stream(
        method,
        url,
        headers={**headers, "Accept-Encoding": "identity"},
        content=content,
        verify=tls_context,
        proxy=proxy_url,
        timeout=timeout_seconds,
        follow_redirects=False,
        trust_env=False,
    ) as response:
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk[: max_body_bytes - len(body)]
            if len(body) == max_body_bytes:
                break
        return BoundedResponse(response.status_code, response.headers, bytes(body))


def get_https_proxy(url: str) -> str | None:
    """Return the proxy that https_proxy and no_proxy select for `url`.

    httpx's own lookup fails on an IPv6 CIDR in no_proxy, which clusters set, and would also apply all_proxy.
    """
    proxy = urllib.request.getproxies().get("https")
    if not proxy or urllib.request.proxy_bypass(urlsplit(url).netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
