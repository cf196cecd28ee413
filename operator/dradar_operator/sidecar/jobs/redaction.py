"""Redaction of secrets in a byte stream that is processed in chunks."""

from collections.abc import Iterable


def redact_secrets(content: bytes, secrets: Iterable[bytes]) -> bytes:
    """Replace each byte of every occurrence with an asterisk.

    Overlapping occurrences are replaced too, so the result does not depend on chunk boundaries.
    """
    redacted = bytearray(content)
    for secret in secrets:
        asterisks, start = b"*" * len(secret), -1
        while (start := content.find(secret, start + 1)) >= 0:
            redacted[start : start + len(secret)] = asterisks
    return bytes(redacted)


def get_safe_prefix_length(content: bytes, secrets: Iterable[bytes]) -> int:
    """Return the length of the prefix of `content` that no appended bytes can make part of a secret."""
    partial_match_offsets = (
        start
        for secret in secrets
        for start in range(max(0, len(content) - len(secret) + 1), len(content))
        if content[start] == secret[0] and secret.startswith(content[start:])
    )
    return min(partial_match_offsets, default=len(content))
