"""Reads the user's model credentials from a Secret, reduced to what a Pod may hold."""

from datetime import datetime

from dradar_operator.api.credentials import ModelLogin, parse_api_key, parse_login
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.secrets import parse_secret
from dradar_operator.kube.client import KubeClient

_LOGIN_CONTENT = "one key: auth.json (Codex's login file) or OPENAI_API_KEY"
_API_KEY_CONTENT = "one key, such as api_key, whose value is the provider's API key"


async def read_login(kube: KubeClient, namespace: str, name: str, now: datetime, seconds: int) -> ModelLogin:
    """Return the login in the Secret. Raise RetryableError unless it is valid for `seconds` after `now`."""
    login = await parse_secret(kube, namespace, name, _LOGIN_CONTENT, parse_login)
    if not login.is_valid_for(now, seconds):
        raise RetryableError(
            Reason.LOGIN_EXPIRING,
            f"The access token in Secret {name} is valid until {login.expires_at:%Y-%m-%d %H:%M} UTC, which is too "
            f"short for a task of {seconds} s. Run `codex login` locally and update the Secret with the new auth.json.",
        )
    return login


async def read_api_key(kube: KubeClient, namespace: str, name: str) -> str:
    """Return the provider's API key in the Secret. Raise RetryableError if it is missing or malformed."""
    return await parse_secret(kube, namespace, name, _API_KEY_CONTENT, parse_api_key)
