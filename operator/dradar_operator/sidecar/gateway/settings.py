"""The gateway's configuration, parsed and validated."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from dradar_operator.protocol.messages import GatewayConfig


class UpstreamUrl(NamedTuple):
    is_tls: bool
    host: str
    port: int
    authority: str
    path: str
    query: str

    @classmethod
    def parse(cls, url: str, field_name: str) -> UpstreamUrl:
        """Raise ValueError for an invalid `url`. The message omits the URL, which may contain a credential."""
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or not _is_visible_ascii(url.strip()):
            raise ValueError(f"{field_name} must be an http or https URL, in ASCII and without spaces")
        is_tls = parts.scheme == "https"
        port = parts.port or (443 if is_tls else 80)
        return cls(is_tls, parts.hostname, port, parts.netloc.rpartition("@")[2], parts.path.rstrip("/"), parts.query)


class GatewaySettings:
    def __init__(self, config: GatewayConfig) -> None:
        self.job_name = config["job"]
        self.model = config["model"]
        self.request_budget = config.get("budget")
        self.is_offline = config["offline"]
        self.ca_pem = config.get("ca")
        self.proxy = config.get("proxy")
        self.budget_status, self.budget_error_type = config["refusal"]["status"], config["refusal"]["type"]
        self.base_url = UpstreamUrl.parse(config["baseUrl"], "baseUrl")
        messages_url = config.get("messagesUrl")
        self.messages_url = UpstreamUrl.parse(messages_url, "messagesUrl") if messages_url else self.base_url
        # A Secret that was created from a file often has a byte order mark or a trailing newline.
        self.api_key = config["key"].lstrip("\ufeff").strip()
        if self.api_key and not _is_visible_ascii(self.api_key):
            raise ValueError("the model's API key must be printable ASCII without spaces")


def _is_visible_ascii(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text) is not None
