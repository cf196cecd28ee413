"""Image pull Secrets, matched to images as the kubelet matches them."""

import base64
import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dradar_operator.protocol.image_references import ImageReference, get_api_host
from dradar_operator.toolbox.entry_point import SecretValues
from dradar_operator.toolbox.errors import ToolboxError


@dataclass(frozen=True)
class RegistryCredentials:
    registry_pattern: str
    """A host and optional port, in which each label may contain wildcards."""
    path_prefix: str
    authorization: str

    def is_applicable_to(self, reference: ImageReference) -> bool:
        patterns, labels = re.split("[.:]", self.registry_pattern), re.split("[.:]", reference.registry)
        # The brackets of an IPv6 address are wildcard syntax, so equality is checked separately.
        is_registry_match = patterns == labels or (
            len(patterns) == len(labels) and all(map(fnmatchcase, labels, patterns, strict=True))
        )
        return is_registry_match and reference.name.startswith(self.path_prefix)


def parse_pull_secrets(secrets: SecretValues) -> list[RegistryCredentials]:
    """Return the credentials with the longest path first. Raise ToolboxError for a malformed Secret."""
    credentials = []
    for name, secret in secrets.items():
        try:
            auths = json.loads(secret.get(".dockerconfigjson", "{}").encode()).get("auths", {})
            credentials += [
                _parse_auth_entry(server, entry)
                for server, entry in auths.items()
                if {"auth", "password"} & entry.keys()
            ]
        except ValueError, AttributeError, KeyError, TypeError:
            raise ToolboxError(
                f"Secret {name} has a malformed .dockerconfigjson. Use `kubectl create secret docker-registry`."
            ) from None
    return sorted(credentials, key=lambda entry: -len(entry.path_prefix))


def _parse_auth_entry(server: str, entry: dict[str, str]) -> RegistryCredentials:
    registry, _, path = re.sub(r"^https?://", "", server).partition("/")
    if entry.get("auth"):
        user_and_password = base64.b64decode(entry["auth"])
    else:
        user_and_password = f"{entry['username']}:{entry['password']}".encode()
    path = re.sub(r"^v[12](/|$)", "", path).rstrip("/")
    return RegistryCredentials(get_api_host(registry), path, f"Basic {base64.b64encode(user_and_password).decode()}")
