"""Reads a user's Secret by name. The operator never lists or watches Secrets."""

from collections.abc import Callable

from dradar_operator.api.credentials import decode_secret
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.errors import RetryableError
from dradar_operator.kube.client import KubeClient, KubeNotFoundError


async def read_secret(kube: KubeClient, namespace: str, name: str, expected_content: str) -> dict[str, str]:
    """Return the Secret's decoded values by key. Raise RetryableError as `parse_secret` does."""
    return await parse_secret(kube, namespace, name, expected_content, dict)


async def parse_secret[T](
    kube: KubeClient, namespace: str, name: str, expected_content: str, parse: Callable[[dict[str, str]], T]
) -> T:
    """Return `parse` of the Secret's decoded values.

    Raise RetryableError, with `expected_content` in its message, if the Secret is missing or `parse` raises ValueError.
    """
    try:
        secret = await kube.request_json("GET", f"/api/v1/namespaces/{namespace}/secrets/{name}")
    except KubeNotFoundError:
        message = f"Secret {name} does not exist. Create it with {expected_content}."
        raise RetryableError(Reason.SECRET_MISSING, message) from None
    try:
        return parse(decode_secret(secret.get("data", {})))
    except ValueError as error:
        message = f"Secret {name} {error}. Update it to have {expected_content}."
        raise RetryableError(Reason.SECRET_MALFORMED, message) from None
