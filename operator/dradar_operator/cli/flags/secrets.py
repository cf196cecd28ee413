"""The kinds of credential, and the flags that name their Secrets."""

import re
from enum import StrEnum
from typing import Annotated

import typer


class CredentialKind(StrEnum):
    DRADAR = "dradar"
    MODEL = "model"
    PROVIDER = "provider"

    @property
    def default_secret_name(self) -> str:
        return {"dradar": "my-dradar", "model": "my-codex", "provider": "my-provider"}[self]

    @property
    def secret_flag(self) -> str:
        return {"dradar": "--scoring-secret", "model": "--model-secret", "provider": "--secret"}[self]


def _validate_secret_name(name: str | None) -> str | None:
    """Reject an invalid name, which would enter a URL, and a pasted key, which namespace viewers could read."""
    if name is None:
        return None
    from dradar_operator.formats.credential_masking import mask_known_tokens

    if mask_known_tokens(name) != name or re.search(r"[0-9a-f]{32}", name):
        raise typer.BadParameter("expected a Secret name, but the value looks like a key; `login` prompts for the key")
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", name):
        raise typer.BadParameter("a Secret name may contain only a-z, 0-9, '-' and '.'")
    return name


def _make_secret_option(kind: CredentialKind, content: str) -> object:
    help_text = f"Secret with the {content}. Default: {kind.default_secret_name}."
    return typer.Option(kind.secret_flag, metavar="NAME", help=help_text, callback=_validate_secret_name)


ScoringSecretFlag = Annotated[str | None, _make_secret_option(CredentialKind.DRADAR, "GitHub ID and scoring key")]
ModelSecretFlag = Annotated[str | None, _make_secret_option(CredentialKind.MODEL, "model login")]
ProviderSecretFlag = Annotated[str | None, _make_secret_option(CredentialKind.PROVIDER, "provider's API key")]
