"""Validates the user's Secrets with the operator's parsers. No credential is sent to its service."""

from collections.abc import Callable
from datetime import UTC, datetime

from dradar_operator.api.credentials import decode_secret, parse_api_key, parse_identity, parse_login
from dradar_operator.api.v1alpha1.run import RunSpec
from dradar_operator.cli.client.secrets import read_secret
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.cli.flags.secrets import CredentialKind

_DEFAULT_TIME_LIMIT_SECONDS = RunSpec.model_fields["time_limit_seconds"].default


async def check_scoring_identity(session: ClusterSession, secret_name: str | None) -> DoctorResult:
    return await _check_secret(session, CredentialKind.DRADAR, secret_name, parse_identity)


async def check_model_login(session: ClusterSession, secret_name: str | None) -> DoctorResult:
    def validate_login(values: dict[str, str]) -> None:
        if not (login := parse_login(values)).is_valid_for(datetime.now(UTC), _DEFAULT_TIME_LIMIT_SECONDS):
            raise ValueError(f"expires at {login.expires_at:%Y-%m-%d %H:%M} UTC, before a task could finish")

    return await _check_secret(session, CredentialKind.MODEL, secret_name, validate_login)


async def check_provider_key(session: ClusterSession, secret_name: str | None) -> DoctorResult:
    return await _check_secret(session, CredentialKind.PROVIDER, secret_name, parse_api_key)


async def _check_secret(
    session: ClusterSession, kind: CredentialKind, flag_value: str | None, validate: Callable[[dict[str, str]], object]
) -> DoctorResult:
    name = flag_value or kind.default_secret_name
    hint = f"Run `kubectl dradar login {kind}{f' {kind.secret_flag} {name}' if flag_value else ''}`."
    if (secret := await read_secret(session, name)) is None:
        if flag_value or not await _is_optional(session, kind):
            return DoctorResult(DoctorStatus.FAILED, f"Secret {name} does not exist.", hint)
        dependents = "eval and evolve need" if kind == CredentialKind.PROVIDER else "run needs"
        return DoctorResult(DoctorStatus.WARNING, f"Secret {name} does not exist. Only {dependents} it.", hint)
    try:
        validate(decode_secret(secret.get("data", {})))
    except ValueError as error:
        return DoctorResult(DoctorStatus.FAILED, f"Secret {name} {error}.", hint)
    return DoctorResult(DoctorStatus.OK, f"Secret {name} is well formed. The credential was not tested.")


async def _is_optional(session: ClusterSession, kind: CredentialKind) -> bool:
    """The provider key is always optional. A user who has one may run only evaluations, and need nothing else."""
    provider = CredentialKind.PROVIDER
    return kind == provider or await read_secret(session, provider.default_secret_name) is not None
