"""Builds the environment variables that point package managers at a campaign's package indexes."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from dradar_operator.protocol.egress.policy import IndexRule
from dradar_operator.protocol.ports import RELAY_PORT

_CA_BUNDLE_VARIABLES = (
    "SSL_CERT_FILE",  # OpenSSL, Go and uv
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
)


def build_index_env(indexes: Sequence[IndexRule], ca_path: str) -> dict[str, str]:
    """Point each client at the first index of its format. Later indexes are hosts that the first may link to."""
    primary_urls = {index.format: index.url.rstrip("/") for index in reversed(indexes)}
    is_intercepted = any(urlsplit(index.url).scheme == "https" for index in indexes)
    env = dict.fromkeys(_CA_BUNDLE_VARIABLES, ca_path) if is_intercepted else {}
    if url := primary_urls.get("pypi"):
        simple_url = url if url.endswith(("/simple", "/+simple")) else f"{url}/simple"
        env |= dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"), f"{simple_url}/")
        if hosts := _list_http_hosts(indexes, "pypi"):
            env |= dict.fromkeys(("PIP_TRUSTED_HOST", "UV_INSECURE_HOST"), " ".join(hosts))
    if url := primary_urls.get("npm"):
        registry_variables = (
            "npm_config_registry",
            "YARN_REGISTRY",
            "YARN_NPM_REGISTRY_SERVER",
            "COREPACK_NPM_REGISTRY",
        )
        # npm's audit is a POST, which the proxy denies. Yarn 2 and later ignore http_proxy.
        env |= dict.fromkeys(registry_variables, url) | {"npm_config_audit": "false"}
        env |= dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), f"http://127.0.0.1:{RELAY_PORT}")
        if hosts := _list_http_hosts(indexes, "npm"):
            env["YARN_UNSAFE_HTTP_WHITELIST"] = ",".join(hosts)
    if url := primary_urls.get("go"):
        env["GOPROXY"] = url
    return env


def _list_http_hosts(indexes: Sequence[IndexRule], format_name: str) -> list[str]:
    urls = (urlsplit(index.url) for index in indexes if index.format == format_name)
    return sorted({url.hostname for url in urls if url.scheme == "http" and url.hostname})
