"""Access control against other local users, and against other sites in the user's browser."""

import secrets

import htpy as h
from aiohttp import web
from aiohttp.typedefs import Handler

from dradar_operator.report.render.html_elements import serialize_html

_COOKIE_NAME = "dradar"
_ALLOWED_HOSTS = ("127.0.0.1", "localhost")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class AccessControl:
    """Exchanges the token in the login URL for a session cookie, which every other request must send."""

    def __init__(self) -> None:
        self._login_token = secrets.token_urlsafe(24)
        self._session_id = secrets.token_urlsafe(24)
        # A browser sends a cookie to every port of a host. A random cookie path hides it from other local servers.
        self.base_path = f"/{secrets.token_urlsafe(12)}/"

    @property
    def login_path(self) -> str:
        return f"/?token={self._login_token}"

    def install_middleware(self, application: web.Application) -> None:
        """Make `application` check every request, and add the security headers to every response."""
        application.middlewares.append(self._authorize_request)
        application.on_response_prepare.append(_add_security_headers)

    @web.middleware
    async def _authorize_request(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port is allowed, for SSH port forwarding. Any other host name is rejected, to prevent DNS rebinding.
        if request.headers.get("Host", "").partition(":")[0].lower() not in _ALLOWED_HOSTS:
            raise web.HTTPForbidden(text="The Host header must be 127.0.0.1 or localhost.")
        if request.method != "GET":
            raise web.HTTPMethodNotAllowed(request.method, ["GET"], text="The dashboard is read-only.")
        if request.path == "/" and _is_equal_secret(request.query.get("token", ""), self._login_token):
            # After an HTTP redirect, the next request would still be cross-site and omit the SameSite=Strict cookie.
            response = web.Response(text=render_redirect_page(self.base_path), content_type="text/html")
            response.set_cookie(_COOKIE_NAME, self._session_id, path=self.base_path, httponly=True, samesite="Strict")
            return response
        if not _is_equal_secret(request.cookies.get(_COOKIE_NAME, ""), self._session_id):
            raise web.HTTPForbidden(text="Open the URL that `kubectl dradar dashboard` printed at startup.")
        return await handler(request)


def render_redirect_page(url: str) -> str:
    """Return an HTML document that redirects the browser to `url`."""
    head = h.head[h.meta(http_equiv="refresh", content=f"0;url={url}")]
    return serialize_html(h.html[head, h.body[h.a(href=url)["Open"]]])


async def _add_security_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_SECURITY_HEADERS)


def _is_equal_secret(received: str, expected: str) -> bool:
    return secrets.compare_digest(received.encode(errors="replace"), expected.encode())
