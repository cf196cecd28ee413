"""Errors that the gateway returns itself, and the record of a provider's failure."""

import json

from dradar_operator.protocol.messages import ProviderFailureRecord
from dradar_operator.sidecar.http1.connection import Downstream


class RequestRejectedError(Exception):
    """The gateway responds to a request with an error of its own."""

    def __init__(self, status: int, error_type: str, message: str) -> None:
        super().__init__(message)
        self.status, self.error_type, self.message = status, error_type, message


async def send_rejection(downstream: Downstream, rejection: RequestRejectedError) -> None:
    """Send the error in a format that Codex and the OpenAI and Anthropic SDKs all parse."""
    error = {"type": rejection.error_type, "code": rejection.error_type, "message": rejection.message}
    headers = [(b"Content-Type", b"application/json")]
    headers += [(b"x-should-retry", b"false")] if rejection.status < 500 else []
    await downstream.send_response(rejection.status, json.dumps({"type": "error", "error": error}).encode(), headers)


def build_failure(status: int | None, error_type: object, message: object) -> ProviderFailureRecord:
    return {"status": status, "type": sanitize_text(error_type, 100), "message": sanitize_text(message, 500)}


def sanitize_text(value: object, max_characters: int) -> str:
    """Return `value` as truncated text, with a space for each unprintable character."""
    return "".join(character if character.isprintable() else " " for character in str(value)[:max_characters])
