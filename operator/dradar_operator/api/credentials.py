"""Parsers for the Secrets that hold a user's credentials.

Each parser raises ValueError for invalid data. The message continues a sentence whose subject is the Secret, and never
contains a secret value.
"""

import base64
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field

# Codex tries to refresh a token five minutes before it expires.
EXPIRY_MARGIN = timedelta(minutes=10)
# No real credential is shorter, and redacting a short string would corrupt unrelated output.
MIN_CREDENTIAL_LENGTH = 16

# Printable ASCII without spaces or quotes, so an auth.json with its refresh token is never accepted as a key.
_TOKEN_PATTERN = re.compile(r"[\x21\x23-\x26\x28-\x7e]{1,16384}")
_MALFORMED_KEY_MESSAGE = "has more than the bare API key as its value (spaces, quotes or a name)"


class ModelLogin(BaseModel):
    """The model credentials that the agent of a DRadarRun receives."""

    file: str = Field(repr=False)
    """The content of Codex's auth.json, without a refresh token."""
    credentials: list[str] = Field(repr=False)
    """The values to redact from the agent's output."""
    expires_at: datetime | None = None

    def is_valid_for(self, now: datetime, seconds: int) -> bool:
        """Return whether the login outlasts `seconds` from `now` by more than `EXPIRY_MARGIN`."""
        return self.expires_at is None or self.expires_at > now + timedelta(seconds=seconds) + EXPIRY_MARGIN


def decode_secret(data: Mapping[str, str]) -> dict[str, str]:
    """Return a Secret's values by lower-case key, without the BOM and whitespace that editors and `echo` add."""
    values: dict[str, str] = {}
    for key, encoded in data.items():
        try:
            value = base64.b64decode(encoded).decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            hint = "PowerShell's `>` writes UTF-16: save it as UTF-8"
            raise ValueError(f"has a value for {key} that is not UTF-8 ({hint})") from None
        if values.setdefault(key.lower(), value) != value:
            raise ValueError(f"has the key {key} twice, in different letter case")
    return values


def parse_identity(values: Mapping[str, str]) -> tuple[str, str]:
    """Return the GitHub ID and the scoring key."""
    for key in ("github_id", "scoring_key"):
        if not values.get(key):
            raise ValueError(f"has no value for {key}")
    if not re.fullmatch(r"[0-9]{1,20}", values["github_id"]):
        raise ValueError("has a github_id that is not a number (your numeric ID, not your login)")
    if not re.fullmatch(r"[\x21\x23-\x26\x28-\x7e]{1,1024}", values["scoring_key"]):
        raise ValueError("has more than the bare key in scoring_key (spaces, quotes or line breaks)")
    return values["github_id"], values["scoring_key"]


def parse_api_key(values: Mapping[str, str]) -> str:
    """Return the provider's API key: the Secret's only value, under any key, since providers' key names differ."""
    if len(keys := set(values.values())) != 1:
        raise ValueError(f"has {len(keys)} different values, expected exactly 1")
    if not _TOKEN_PATTERN.fullmatch(key := keys.pop()) or re.match(r"\w*_KEY=", key, re.IGNORECASE):
        raise ValueError(_MALFORMED_KEY_MESSAGE)
    return key


def parse_login(values: Mapping[str, str]) -> ModelLogin:
    """Return the login from either the `auth.json` key or the `OPENAI_API_KEY` key."""
    auth_json, key = values.get("auth.json"), values.get("openai_api_key")
    if auth_json and key:
        raise ValueError("has both auth.json and OPENAI_API_KEY, expected exactly one of them")
    if key:
        return _build_api_key_login(key)
    if not auth_json:
        raise ValueError("has no value for auth.json or OPENAI_API_KEY")
    try:
        content = json.loads(auth_json)
    except json.JSONDecodeError as error:
        raise ValueError(f"has an auth.json that is not JSON at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise ValueError("has an auth.json that is nested too deeply") from None
    match content:
        case {"tokens": dict(tokens)} if str(content.get("auth_mode")).lower() != "apikey":
            return _build_chatgpt_login(tokens, content.get("last_refresh"))
        case {"OPENAI_API_KEY": str(key)}:
            return _build_api_key_login(key.strip())
    raise ValueError("has an auth.json with neither tokens nor an API key")


def _build_api_key_login(key: str) -> ModelLogin:
    if not _TOKEN_PATTERN.fullmatch(key) or key.startswith("OPENAI_API_KEY="):
        raise ValueError(_MALFORMED_KEY_MESSAGE)
    return _build_login({"OPENAI_API_KEY": key}, [key])


def _build_chatgpt_login(tokens: dict[str, Any], last_refresh: object) -> ModelLogin:
    """Return a ChatGPT login without its refresh token.

    A refresh token is single-use, so a Pod that used it would invalidate the login on the user's own machine.
    """
    access_token, id_token = tokens.get("access_token"), tokens.get("id_token")
    if not (isinstance(access_token, str) and isinstance(id_token, str)):
        raise ValueError("has an auth.json without an access_token and an id_token")
    if not (_TOKEN_PATTERN.fullmatch(access_token) and _TOKEN_PATTERN.fullmatch(id_token)):
        raise ValueError("has an auth.json with an empty or malformed token")
    try:
        claims = json.loads(base64.urlsafe_b64decode(access_token.split(".")[1] + "=="))
        expires_at = datetime.fromtimestamp(claims["exp"], UTC)
    except ValueError, LookupError, TypeError, OverflowError, OSError, RecursionError:
        raise ValueError("has an access token whose expiry (the exp claim) cannot be read") from None
    agent_tokens = {
        "id_token": id_token,
        "access_token": access_token,
        "refresh_token": "",
        "account_id": tokens.get("account_id"),
    }
    content = {
        "auth_mode": "chatgptAuthTokens",
        "tokens": agent_tokens,
        "last_refresh": last_refresh or "1970-01-01T00:00:00Z",
    }
    return _build_login(content, [access_token, id_token], expires_at)


def _build_login(content: dict[str, Any], credentials: list[str], expires_at: datetime | None = None) -> ModelLogin:
    redactions = [credential for credential in credentials if len(credential) >= MIN_CREDENTIAL_LENGTH]
    return ModelLogin(file=json.dumps(content), credentials=redactions, expires_at=expires_at)
