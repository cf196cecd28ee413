"""Tests of reading a model login from a Secret."""

import base64
import json
from datetime import UTC, datetime

import pytest

from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.model_credentials import read_login
from dradar_operator.kube.client import KubeNotFoundError

NOW = datetime(2030, 1, 1, tzinfo=UTC)
API_KEY = "sk-s3cr3t-0123456789abcdef"


def build_token(**claims):
    return f"s3cr3t.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.signature"


def build_auth_json(seconds_left=86400, **changes):
    tokens = {"access_token": build_token(exp=NOW.timestamp() + seconds_left), "id_token": build_token(sub="me")}
    tokens |= {"refresh_token": "s3cr3t-refresh", "account_id": "account", "spare": "s3cr3t-refresh", **changes}
    content = {"OPENAI_API_KEY": None, "tokens": tokens, "backup": "s3cr3t-refresh"}
    return json.dumps(content, separators=(",", ":"))


class StubSecretClient:
    def __init__(self, values):
        self._values = values

    async def request_json(self, _method, _path):
        if self._values is None:
            raise KubeNotFoundError(404, "not found")
        encoded = {key: value if isinstance(value, bytes) else value.encode() for key, value in self._values.items()}
        return {"data": {key: base64.b64encode(value).decode() for key, value in encoded.items()}} if encoded else {}


async def read_stub_login(values):
    return await read_login(StubSecretClient(values), "team", "model", NOW, 3600)


async def get_login_error(values):
    with pytest.raises(RetryableError) as error:
        await read_stub_login(values)
    assert "s3cr3t" not in error.value.detail.message
    return error.value.detail


async def test_login_omits_refresh_token():
    login = await read_stub_login({"auth.json": build_auth_json()})
    tokens = json.loads(login.file)["tokens"]
    assert "s3cr3t-refresh" not in login.model_dump_json()
    assert (tokens["refresh_token"], tokens["account_id"]) == ("", "account")
    assert login.credentials == [tokens["access_token"], tokens["id_token"]]
    assert "s3cr3t" not in repr(login)


@pytest.mark.parametrize(
    "values",
    [
        {"OPENAI_API_KEY": API_KEY},
        {"openai_api_key": f"\ufeff {API_KEY}\r\n", "auth.json": ""},
        {"auth.json": json.dumps({"OPENAI_API_KEY": API_KEY, "tokens": None})},
        {"auth.json": json.dumps(json.loads(build_auth_json()) | {"auth_mode": "ApiKey", "OPENAI_API_KEY": API_KEY})},
    ],
)
async def test_api_key_is_read_from_common_formats(values):
    login = await read_stub_login(values)
    assert (json.loads(login.file), login.credentials) == ({"OPENAI_API_KEY": API_KEY}, [API_KEY])


async def test_short_api_key_is_not_redacted():
    assert (await read_stub_login({"OPENAI_API_KEY": "none"})).credentials == []


async def test_token_must_outlast_task_and_margin():
    assert (await read_stub_login({"auth.json": build_auth_json(3600 + 601)})).expires_at > NOW
    detail = await get_login_error({"auth.json": build_auth_json(3600 + 600)})
    assert (detail.reason, "2030-01-01 01:10 UTC" in detail.message) == ("LoginExpiring", True)


async def test_missing_secret_raises_secret_missing():
    assert (await get_login_error(None)).reason == "SecretMissing"


@pytest.mark.parametrize(
    ("values", "expected_text"),
    [
        ({}, "no value"),
        ({"key": API_KEY}, "no value"),
        ({"OPENAI_API_KEY": API_KEY, "auth.json": build_auth_json()}, "both"),
        ({"OPENAI_API_KEY": API_KEY, "openai_api_key": "s3cr3t"}, "twice"),
        ({"OPENAI_API_KEY": f'"{API_KEY}"'}, "bare API key"),
        ({"OPENAI_API_KEY": f"OPENAI_API_KEY={API_KEY}"}, "bare API key"),
        ({"OPENAI_API_KEY": build_auth_json()}, "bare API key"),
        ({"OPENAI_API_KEY": API_KEY.encode("utf-16")}, "UTF-16"),
        ({"auth.json": build_auth_json().encode("utf-16")}, "UTF-16"),
        ({"auth.json": API_KEY}, "not JSON at line 1, column 1"),
        ({"auth.json": "[" * 500_000}, "nested"),
        ({"auth.json": '["s3cr3t"]'}, "neither"),
        ({"auth.json": build_auth_json(id_token=None)}, "without"),
        ({"auth.json": build_auth_json(id_token="s3cr3t wrapped\nby an editor")}, "malformed token"),
        ({"auth.json": build_auth_json(access_token="s3cr3t")}, "expiry"),
        ({"auth.json": build_auth_json(access_token=build_token(exp="s3cr3t"))}, "expiry"),
        ({"auth.json": build_auth_json(1e30)}, "expiry"),
    ],
)
async def test_malformed_secret_is_reported_without_its_content(values, expected_text):
    detail = await get_login_error(values)
    assert (detail.reason, expected_text in detail.message) == ("SecretMalformed", True), detail
