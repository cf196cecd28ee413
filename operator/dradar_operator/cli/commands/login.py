"""`kubectl dradar login`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.flags.secrets import CredentialKind, ModelSecretFlag, ProviderSecretFlag, ScoringSecretFlag


def _make_file_option(content: str) -> object:
    return typer.Option(metavar="FILE", help=f"File with {content}, or - for standard input.", allow_dash=True)


@dataclass(frozen=True)
class LoginFlags:
    kind: Annotated[
        CredentialKind | None,
        typer.Argument(help="`provider` is for eval and evolve. Default: inferred from flags, or dradar and model."),
    ] = None
    github_id: Annotated[str | None, typer.Option(metavar="NUMBER", help="Numeric GitHub ID.")] = None
    scoring_key_file: Annotated[Path | None, _make_file_option("the DRadar scoring key")] = None
    scoring_secret: ScoringSecretFlag = None
    codex_auth: Annotated[Path | None, _make_file_option("the Codex login (auth.json)")] = None
    openai_key_file: Annotated[Path | None, _make_file_option("an OpenAI API key, instead of --codex-auth")] = None
    model_secret: ModelSecretFlag = None
    provider_key_file: Annotated[Path | None, _make_file_option("the provider's API key")] = None
    provider_secret: ProviderSecretFlag = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Validate the credentials without storing them.")] = False


def store_credentials(flags: LoginFlags, cluster: ClusterFlags) -> None:
    """Store credentials as Secrets. Reads them from a hidden prompt or a file."""
    from dradar_operator.cli import credentials

    files = (flags.scoring_key_file, flags.codex_auth, flags.openai_key_file, flags.provider_key_file)
    if files.count(credentials.STDIN_PATH) > 1:
        raise UsageError("only one of the files can be - (standard input)")
    kinds, secrets = _select_kinds(flags), []
    # Every credential is validated before the first Secret is written.
    if CredentialKind.DRADAR in kinds:
        secrets.append(credentials.read_scoring_identity(flags.scoring_secret, flags.github_id, flags.scoring_key_file))
    if CredentialKind.MODEL in kinds:
        secrets.append(credentials.read_model_login(flags.model_secret, flags.codex_auth, flags.openai_key_file))
    if CredentialKind.PROVIDER in kinds:
        secrets.append(credentials.read_provider_key(flags.provider_secret, flags.provider_key_file))
    credentials.store_secrets(cluster, secrets, dry_run=flags.dry_run)


def _select_kinds(flags: LoginFlags) -> set[CredentialKind]:
    flag_values = {
        CredentialKind.DRADAR: (flags.github_id, flags.scoring_key_file, flags.scoring_secret),
        CredentialKind.MODEL: (flags.codex_auth, flags.openai_key_file, flags.model_secret),
        CredentialKind.PROVIDER: (flags.provider_key_file, flags.provider_secret),
    }
    kinds = {kind for kind, values in flag_values.items() if any(values) or kind == flags.kind}
    return kinds or {CredentialKind.DRADAR, CredentialKind.MODEL}
