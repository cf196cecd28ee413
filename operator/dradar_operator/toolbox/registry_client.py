"""Resolves image tags to digests with HEAD requests, which do not count against a registry's pull quota."""

import json
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from dradar_operator.protocol.image_references import DIGEST_PATTERN, ImageReference, is_loopback
from dradar_operator.protocol.tls import create_client_context
from dradar_operator.toolbox.http_client import REQUEST_ERRORS, BoundedResponse, get_https_proxy, send_request
from dradar_operator.toolbox.registry_credentials import RegistryCredentials

MAX_REDIRECTS = 3
MAX_TOKEN_RESPONSE_BYTES = 1 << 20
# Accepting the multi-platform types yields a digest that a node of any architecture can pull.
_MANIFEST_MEDIA_TYPES = (
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
)


class RegistryClient:
    """Safe to share between threads."""

    def __init__(self, credentials: list[RegistryCredentials], timeout_seconds: float) -> None:
        self._credentials = credentials
        self._timeout_seconds = timeout_seconds
        self._tls_context = create_client_context()

    def resolve_digest(self, reference: ImageReference) -> str | None:
        """Try each applicable credential, then anonymous access. Return None if every attempt fails."""
        authorizations = [entry.authorization for entry in self._credentials if entry.is_applicable_to(reference)]
        for authorization in (*authorizations, None):
            with suppress(*REQUEST_ERRORS, ValueError, LookupError, TypeError):
                if digest := self._request_digest(reference, authorization):
                    return digest
        return None

    def _request_digest(self, reference: ImageReference, authorization: str | None) -> str | None:
        url = f"https://{reference.registry}/v2/{reference.name}/manifests/{reference.tag}"
        for _ in range(1 + MAX_REDIRECTS):
            response = self._send_request("HEAD", url, None)
            if response.status == HTTPStatus.UNAUTHORIZED:
                # A redirect to another host must not receive this registry's credentials.
                host_authorization = authorization if urlsplit(url).netloc == reference.registry else None
                challenge = response.get_header("WWW-Authenticate")
                response = self._send_request(
                    "HEAD", url, self._answer_challenge(challenge, reference, host_authorization)
                )
            if not 300 <= response.status < 400:
                digest = response.get_header("Docker-Content-Digest")
                return digest if response.status == HTTPStatus.OK and DIGEST_PATTERN.fullmatch(digest) else None
            url = urljoin(url, response.get_header("Location"))
        return None

    def _answer_challenge(self, challenge: str, reference: ImageReference, authorization: str | None) -> str | None:
        """Return the Authorization header for `challenge`. A Bearer challenge requires a request for a token."""
        scheme, _, parameter_list = challenge.partition(" ")
        if scheme.lower() != "bearer":
            return authorization
        parameters = parse_keqv_list(parse_http_list(parameter_list))
        realm = parameters["realm"]
        query = {"scope": f"repository:{reference.name}:pull"}
        query |= {key: parameters[key] for key in ("service", "scope") if key in parameters}
        response = self._send_request("GET", realm + ("&" if "?" in realm else "?") + urlencode(query), authorization)
        fields = json.loads(response.body)
        return f"Bearer {fields['token' if 'token' in fields else 'access_token']}"

    def _send_request(self, method: str, url: str, authorization: str | None) -> BoundedResponse:
        # A loopback registry is on the node's loopback interface, which this Pod does not share.
        if not url.startswith("https://") or is_loopback(url):
            raise ValueError("a registry URL must use https and a host that is not loopback")
        headers = {"Accept": _MANIFEST_MEDIA_TYPES} if method == "HEAD" else {}
        if authorization:
            headers["Authorization"] = authorization
        return send_request(
            method,
            url,
            headers,
            tls_context=self._tls_context,
            proxy_url=get_https_proxy(url),
            timeout_seconds=self._timeout_seconds,
            max_body_bytes=MAX_TOKEN_RESPONSE_BYTES,
        )
