"""TLS client contexts that verify server certificates as kubectl does."""

from ssl import VERIFY_X509_STRICT, SSLContext, create_default_context
from typing import Any


def create_client_context(*arguments: Any, **options: Any) -> SSLContext:
    """Return `ssl.create_default_context(...)` with strict X.509 verification disabled."""
    return disable_strict_verification(create_default_context(*arguments, **options))


def disable_strict_verification(context: SSLContext) -> SSLContext:
    """Clear VERIFY_X509_STRICT on `context` and return it. The chain and the host name are still verified.

    Strict mode rejects a CA certificate without the key usage extension, which `openssl req` omits by default.
    """
    context.verify_flags &= ~VERIFY_X509_STRICT
    return context
