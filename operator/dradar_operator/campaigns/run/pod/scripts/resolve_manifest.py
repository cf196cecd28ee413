"""Reads an image's manifest from its registry, anonymously. It runs in the sidecar, as `python3 -c SOURCE`.

The arguments are those of `resolve_digests`. Each manifest is verified against its digest, so a registry cannot
misreport the result.
"""

import hashlib
import http.client
import json
import sys
import urllib.request
from urllib.error import HTTPError
from urllib.parse import urlencode

from dradar_operator.protocol.tls import create_client_context

TIMEOUT_SECONDS = 10
MAX_RESPONSE_BYTES = 4 << 20
MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def resolve_digests(repository_url: str, digest: str, os_name: str, architecture: str) -> list[str]:
    """Return `digest`, the platform's manifest digest if `digest` names an index, and the config digest."""
    manifest = json.loads(fetch_manifest(repository_url, digest))
    if "manifests" not in manifest:
        return [digest, manifest["config"]["digest"]]
    for entry in manifest["manifests"]:
        platform = entry.get("platform", {})
        if (platform.get("os"), platform.get("architecture")) == (os_name, architecture):
            return [digest, *resolve_digests(repository_url, entry["digest"], os_name, architecture)]
    raise ValueError(f"index {digest} has no manifest for {os_name}/{architecture}")


def fetch_manifest(repository_url: str, digest: str) -> bytes:
    request = urllib.request.Request(
        f"{repository_url}/manifests/{digest}", headers={"Accept": ",".join(MANIFEST_TYPES)}
    )
    try:
        content = _fetch_body(request)
    except HTTPError as error:
        with error:
            scheme, _, challenge = error.headers.get("WWW-Authenticate", "").partition(" ")
        if error.code != http.HTTPStatus.UNAUTHORIZED or scheme.lower() != "bearer":
            raise
        request.add_unredirected_header("Authorization", f"Bearer {_fetch_anonymous_token(challenge)}")
        content = _fetch_body(request)
    if (actual := f"sha256:{hashlib.sha256(content).hexdigest()}") != digest:
        raise ValueError(f"expected manifest {digest}, got {actual}")
    return content


def _fetch_anonymous_token(challenge: str) -> str:
    parameters = urllib.request.parse_keqv_list(urllib.request.parse_http_list(challenge))
    realm = parameters.pop("realm")
    response = json.loads(_fetch_body(urllib.request.Request(f"{realm}?{urlencode(parameters)}")))
    return str(response.get("token") or response["access_token"])


def _fetch_body(request: urllib.request.Request) -> bytes:
    if request.type != "https":
        raise ValueError(f"{request.full_url} is not an HTTPS URL")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS, context=create_client_context()) as response:
        return bytes(response.read(MAX_RESPONSE_BYTES))


if __name__ == "__main__":
    try:
        print(json.dumps(resolve_digests(*sys.argv[1:])))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, http.client.HTTPException) as error:
        sys.exit(f"{type(error).__name__}: {error}")
