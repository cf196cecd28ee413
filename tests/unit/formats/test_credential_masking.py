"""Tests for masking credentials."""

import pytest

from dradar_operator.formats.credential_masking import mask_credentials, mask_known_tokens


@pytest.mark.parametrize(
    "line",
    [
        "OPENAI_API_KEY=SECRET",
        '{"refresh_token": "SECRET", "a": 1}',
        '{"cmd": "login {\\"password\\": \\"SECRET\\"}"}',
        "curl -H 'Authorization: Bearer SECRET'",
        "psql postgres://me:SECRET@db/x",
        "deploy --token SECRET now",
    ],
)
def test_mask_credentials_masks_labeled_values(line):
    assert mask_credentials(line.replace("SECRET", "hunter2-x")) == line.replace("SECRET", "[masked]")


@pytest.mark.parametrize(
    "secret",
    [
        "sk-" + "a1" * 15,
        "ghp_" + "a" * 36,
        "AKIA" + "A" * 16,
        ".".join(["eyJ" + "a" * 10] * 3),
        "".join(["-----BEGIN RSA PRIVATE", " KEY-----\n", "a" * 64, "\n-----END RSA PRIVATE KEY-----"]),
    ],
)
def test_mask_known_tokens_needs_no_label(secret):
    assert mask_known_tokens(f"<{secret}>") == "<[masked]>"


def test_mask_credentials_preserves_source_code():
    code = "token = lexer.next()\nmax_tokens = 4096\ntask-with-a-rather-long-name-1\nhttp://localhost:8080/a@b"
    assert mask_credentials(code) == code
