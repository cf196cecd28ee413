"""Tests of `login`."""

import base64
import json

import pytest

from dradar_operator.api.credentials import decode_secret, parse_login

SECRETS_PATH = "/api/v1/namespaces/team/secrets"
KEY, REFRESH_TOKEN = "s3cr3t-0123456789abcdef", "s3cr3t-refresh-token"


def make_auth_json(expiry):
    access = f"a.{base64.urlsafe_b64encode(json.dumps({'exp': expiry}).encode()).decode()}.c"
    return json.dumps({"tokens": {"access_token": access, "id_token": "identity", "refresh_token": REFRESH_TOKEN}})


@pytest.fixture(autouse=True)
def codex_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "auth.json").write_text(make_auth_json(2**32))


def read_stored_secret(cluster, name):
    return decode_secret(cluster.objects_by_path[f"{SECRETS_PATH}/{name}"]["data"])


async def test_login_strips_refresh_token_and_replaces_old_login(cluster, run_cli):
    old_metadata = {
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": REFRESH_TOKEN},
        "labels": {"mine": "1"},
    }
    cluster.objects_by_path[f"{SECRETS_PATH}/my-codex"] = {"metadata": old_metadata, "data": {"OPENAI_API_KEY": "b2xk"}}
    result = await run_cli("login", answers=["octocat", "42", f'"{KEY}"', KEY, ""])
    assert read_stored_secret(cluster, "my-dradar") == {"github_id": "42", "scoring_key": KEY}
    assert parse_login(login := read_stored_secret(cluster, "my-codex")).expires_at.year == 2106
    assert cluster.objects_by_path[f"{SECRETS_PATH}/my-codex"]["metadata"] == {
        "annotations": {},
        "labels": {"mine": "1"},
    }
    assert "s3cr3t" not in result.output + str(login)


async def test_login_strips_bom_and_newlines_from_stdin(cluster, run_cli):
    command_line = ("login", "--provider-key-file", "-")
    for outcome in ("created", "unchanged"):
        assert (await run_cli(*command_line, stdin=f"\ufeff{KEY}\r\n\r\n")).stdout == f"secret/my-provider {outcome}\n"
    assert read_stored_secret(cluster, "my-provider") == {"api_key": KEY}


@pytest.mark.parametrize(
    ("command_line", "stdin", "expected_error"),
    [
        ("", "", "missing --github-id"),
        ("--github-id 42", "", "missing --scoring-key-file"),
        ("model", "", "missing --codex-auth or --openai-key-file"),
        ("--github-id octocat", "", "not a number"),
        (f"--github-id 42 --scoring-key-file {KEY}", "", "expected a readable file"),
        ("--openai-key-file auth.json", "", "more than the bare API key"),
        ("--provider-key-file - --codex-auth -", "", "only one of the files"),
        ("--provider-key-file -", KEY.encode("utf-16"), "not UTF-8"),
        ("--codex-auth -", make_auth_json(1), "has expired"),
        ("--secret ../other", "", "may contain only"),
        pytest.param("--codex-auth -", " " * 100_000, "larger than", id="large"),
    ],
)
def test_login_error_names_cause_without_credential(run_offline, command_line, stdin, expected_error):
    result = run_offline("login", *command_line.split(), stdin=stdin)
    assert (result.exit_code > 0, expected_error in result.stderr, "s3cr3t" in result.output) == (True, True, False)


async def test_login_does_not_overwrite_unrelated_secret(cluster, run_cli):
    cluster.objects_by_path[f"{SECRETS_PATH}/tls"] = original = {"metadata": {}, "data": {"tls.key": "a2V5"}}
    assert "has unrelated keys" in (await run_cli("login", "--model-secret", "tls", "--codex-auth", "auth.json")).stderr
    assert cluster.objects_by_path[f"{SECRETS_PATH}/tls"] is original


@pytest.mark.parametrize(
    "command_line", ["login --secret", "eval --secret", "run --model-secret", "doctor --scoring-secret"]
)
def test_secret_name_flag_rejects_api_key(run_offline, command_line):
    result = run_offline(*command_line.split(), f"sk-{KEY}")
    assert (result.exit_code, "looks like a key" in result.stderr, "s3cr3t" in result.output) == (2, True, False)
