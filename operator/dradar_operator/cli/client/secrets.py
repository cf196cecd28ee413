"""Reads and writes Secrets in the user's namespace."""

import base64
from collections.abc import Mapping

from dradar_operator.api.meta import Json
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeNotFoundError


def encode_secret_data(values: Mapping[str, bytes]) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in values.items()}


async def read_secret(session: ClusterSession, name: str) -> Json | None:
    """Return the Secret, or None if it does not exist."""
    try:
        return await session.kube.request_json("GET", f"{_get_secrets_path(session)}/{name}")
    except KubeNotFoundError:
        return None


async def write_secret(
    session: ClusterSession, name: str, data: Mapping[str, str], replaceable_keys: frozenset[str]
) -> str:
    """Create the Secret or replace all its data, and return `created`, `configured` or `unchanged`.

    Raise CommandError if the existing Secret has a key whose lower-case form is not in `replaceable_keys`.
    """
    if (existing := await read_secret(session, name)) is None:
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
        await session.kube.request_json("POST", _get_secrets_path(session), secret)
        return "created"
    if unrelated_keys := sorted(key for key in existing.get("data", {}) if key.lower() not in replaceable_keys):
        raise CommandError(
            f"Secret {name} has unrelated keys ({', '.join(unrelated_keys)}); delete it or use another name"
        )
    # `kubectl apply` copies the old values, including any refresh token, into this annotation.
    existing["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    await session.kube.request_json("PUT", f"{_get_secrets_path(session)}/{name}", existing | {"data": data})
    return "unchanged" if existing.get("data") == data else "configured"


def _get_secrets_path(session: ClusterSession) -> str:
    return f"/api/v1/namespaces/{session.namespace}/secrets"
