"""Reads credentials from files or hidden prompts, and stores them as Secrets. No credential is ever printed."""

import contextlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from dradar_operator.api.credentials import decode_secret, parse_api_key, parse_identity, parse_login
from dradar_operator.cli.client.secrets import encode_secret_data, write_secret
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.flags.secrets import CredentialKind
from dradar_operator.cli.output import print_notice
from dradar_operator.cli.paths import expand_home, get_codex_home
from dradar_operator.cli.prompts import Prompter

MAX_CREDENTIAL_FILE_BYTES = 1 << 16
STDIN_PATH = Path("-")

type _Validator = Callable[[Mapping[str, str]], object]


@dataclass(frozen=True)
class CredentialSecret:
    """A validated credential and the Secret to store it in."""

    name: str
    values: Mapping[str, str] = field(repr=False)
    replaceable_keys: frozenset[str]
    expires_at: datetime | None = None


def store_secrets(cluster: ClusterFlags, secrets: Sequence[CredentialSecret], *, dry_run: bool = False) -> None:
    """Write each Secret, and print the outcome and any expiry time."""

    async def write_secrets(session: ClusterSession) -> None:
        for secret in secrets:
            data = encode_secret_data({key: value.encode() for key, value in secret.values.items()})
            print(f"secret/{secret.name} {await write_secret(session, secret.name, data, secret.replaceable_keys)}")

    if dry_run:
        for secret in secrets:
            print(f"secret/{secret.name} would contain {', '.join(secret.values)} (dry run)")
    else:
        cluster.run_in_session(write_secrets)
    for expires_at in filter(None, (secret.expires_at for secret in secrets)):
        print_notice(f"The refresh token is not uploaded, so log in again before {expires_at:%Y-%m-%d %H:%M} UTC.")


def prompt_for_credential(kind: CredentialKind, secret_name: str) -> CredentialSecret:
    """Read a credential of `kind` interactively."""
    if kind == CredentialKind.DRADAR:
        return read_scoring_identity(secret_name, None, None)
    if kind == CredentialKind.MODEL:
        return read_model_login(secret_name, None, None)
    return read_provider_key(secret_name, None)


def read_scoring_identity(secret_name: str | None, github_id: str | None, key_file: Path | None) -> CredentialSecret:
    """Read the GitHub ID and the scoring key, prompting for whichever is None."""
    prompter = Prompter()
    if github_id is None and prompter.is_interactive:
        print_notice('DRadar\'s site shows your GitHub ID and scoring key under "Start Radar Bench".')
    try:
        valid_id = (
            _parse_github_id(github_id)
            if github_id
            else prompter.prompt_value("--github-id", "Numeric GitHub ID", _parse_github_id)
        )
    except ValueError as error:
        raise UsageError(f"--github-id: {error}") from None
    source = _CredentialSource(
        "--scoring-key-file", "scoring_key", lambda values: parse_identity({"github_id": valid_id, **values})
    )
    values = {"github_id": valid_id, **source.read_file_or_prompt(key_file, "DRadar scoring key")}
    return CredentialSecret(secret_name or CredentialKind.DRADAR.default_secret_name, values, frozenset(values))


def read_model_login(secret_name: str | None, auth_file: Path | None, key_file: Path | None) -> CredentialSecret:
    """Read a Codex login, without its refresh token, or an OpenAI API key. With neither file, prompt."""
    if auth_file and key_file:
        raise UsageError("--codex-auth and --openai-key-file are mutually exclusive")
    name = secret_name or CredentialKind.MODEL.default_secret_name
    replaceable_keys = frozenset({"auth.json", "openai_api_key"})
    either_flag, default_file = "--codex-auth or --openai-key-file", get_codex_home() / "auth.json"
    if not (auth_file or key_file) and default_file.is_file():
        question = f"Let tasks in this namespace use the Codex login in {default_file}?"
        auth_file = default_file if Prompter().prompt_confirmation(either_flag, question, default=True) else None
    if auth_file is None:
        source = _CredentialSource("--openai-key-file" if key_file else either_flag, "openai_api_key", parse_login)
        api_key = source.read_file_or_prompt(key_file, "OpenAI API key")["openai_api_key"]
        return CredentialSecret(name, {"OPENAI_API_KEY": api_key}, replaceable_keys)
    login = parse_login(_CredentialSource("--codex-auth", "auth.json", parse_login).read_file(auth_file))
    if not login.is_valid_for(datetime.now(UTC), 0):
        raise CommandError("the Codex login has expired or is about to; run `codex login`, then repeat this command")
    return CredentialSecret(name, {"auth.json": login.file}, replaceable_keys, login.expires_at)


def read_provider_key(secret_name: str | None, key_file: Path | None) -> CredentialSecret:
    """Read a model provider's API key from `key_file`, or prompt for it."""
    source = _CredentialSource("--provider-key-file", "api_key", parse_api_key)
    values = source.read_file_or_prompt(key_file, "Provider API key")
    return CredentialSecret(
        secret_name or CredentialKind.PROVIDER.default_secret_name, values, frozenset({"api_key", "key"})
    )


def _parse_github_id(text: str) -> str:
    try:
        return parse_identity({"github_id": text.strip(), "scoring_key": "placeholder"})[0]
    except ValueError as error:
        raise ValueError(f"the input {error}") from None


@dataclass(frozen=True)
class _CredentialSource:
    """Reads the value of one Secret key, and validates it with the operator's own parser."""

    flag: str
    secret_key: str
    validate_values: _Validator

    def read_file_or_prompt(self, path: Path | None, label: str) -> Mapping[str, str]:
        # Reading standard input from a terminal would echo the credential.
        if path is None or (path == STDIN_PATH and sys.stdin.isatty()):
            return Prompter().prompt_secret(
                self.flag, label, lambda text: self._parse_content(text.encode(errors="replace"))
            )
        return self.read_file(path)

    def read_file(self, path: Path) -> Mapping[str, str]:
        try:
            return self._parse_content(_read_credential_file(path))
        except ValueError as error:
            raise CommandError(f"{self.flag}: {error}") from None

    def _parse_content(self, content: bytes) -> Mapping[str, str]:
        try:
            self.validate_values(values := decode_secret(encode_secret_data({self.secret_key: content})))
        except ValueError as error:
            raise ValueError(f"the input {error}") from None
        return values


def _read_credential_file(path: Path) -> bytes:
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN_PATH else expand_home(path).open("rb") as file:
            content = file.read(MAX_CREDENTIAL_FILE_BYTES + 1)
    except OSError as error:
        # The message omits `path`, because the user may have passed the key itself.
        raise ValueError(f"expected a readable file or -: {error.strerror}") from None
    if len(content) > MAX_CREDENTIAL_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_CREDENTIAL_FILE_BYTES >> 10} KiB")
    if not content.strip():
        raise ValueError("the file is empty")
    return content
