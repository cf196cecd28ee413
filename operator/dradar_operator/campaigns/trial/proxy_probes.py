"""Probe requests that verify that the egress proxy allows dependencies and blocks the project's own packages."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from dradar_operator.api.text import sanitize_line
from dradar_operator.protocol.egress.index_formats import parse_download_path
from dradar_operator.protocol.egress.policy import IndexRule

# The package need not exist: a 404 from the index shows that the proxy forwarded the request.
_PROBE_PACKAGE = "dradar-preflight"
_UNLISTED_URL = "http://not-an-index.invalid/"
_MAX_BLOCKED_PROBES_PER_INDEX = 5
_FORMATS_WITH_SLASHES = ("npm", "go")
_PATH_TEMPLATES = {
    "pypi": "{name}/",
    "npm": "{name}",
    "go": "{name}/@v/list",
    "apt": "pool/main/x/{name}/{name}_1_all.deb",
    "apk": "{name}-1-r0.apk",
    "archives": "{name}-1.tar.gz",
    "files": "{name}-1.tar.gz",
}


class _ProbeOutcome(StrEnum):
    """The tokens that probe.sh prints for a response. Any other token means that there was none."""

    ALLOWED = "passed"
    DENIED = "refused"


@dataclass(frozen=True)
class ProxyProbe:
    url: str
    expects_allowed: bool


def build_probes(indexes: Sequence[IndexRule], blocked_packages: Sequence[str]) -> list[ProxyProbe]:
    """Return a probe of an unlisted host and, for each index, probes of a dependency and of blocked packages."""
    result = [ProxyProbe(_UNLISTED_URL, expects_allowed=False)]
    for index in indexes:
        base_url, template = index.url.rstrip("/"), _PATH_TEMPLATES[index.format]
        result.append(ProxyProbe(f"{base_url}/{template.format(name=_PROBE_PACKAGE)}", expects_allowed=True))
        names = (name for name in blocked_packages if "/" not in name or index.format in _FORMATS_WITH_SLASHES)
        # The proxy denies a path that is invalid in the format regardless of the blocklist, which would prove nothing.
        paths = [path for name in names if parse_download_path(index.format, path := template.format(name=name))]
        for path in paths[:_MAX_BLOCKED_PROBES_PER_INDEX]:
            result.append(ProxyProbe(f"{base_url}/{path}", expects_allowed=False))
    return result


def check_probe_output(sent_probes: Sequence[ProxyProbe], stdout: str) -> list[str]:
    """Return one problem for each probe whose outcome in probe.sh's `stdout` is not the expected one."""
    outcomes = stdout.split()
    if len(outcomes) != len(sent_probes):
        return [f"Expected the outcomes of {len(sent_probes)} proxy probes, got {len(outcomes)}."]
    return [
        sanitize_line(_describe_mismatch(probe, outcome))
        for probe, outcome in zip(sent_probes, outcomes, strict=True)
        if outcome != (_ProbeOutcome.ALLOWED if probe.expects_allowed else _ProbeOutcome.DENIED)
    ]


def _describe_mismatch(probe: ProxyProbe, outcome: str) -> str:
    if outcome == _ProbeOutcome.ALLOWED:
        return f"The proxy allowed {probe.url}, expected a denial. Check that the agent's egress rule omits that host."
    if outcome == _ProbeOutcome.DENIED:
        return f"The proxy denied {probe.url}, so dependencies cannot be downloaded. Check the index's URL and format."
    return f"The proxy did not respond for {probe.url}, or its certificate was not trusted."
