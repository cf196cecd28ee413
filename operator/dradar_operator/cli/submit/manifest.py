"""The builder that merges a manifest file, flags and prompted values into a campaign's manifest."""

import json
import re
from collections.abc import Callable
from typing import Any

from dradar_operator.api.meta import API_VERSION, Json
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.client.uploads import UploadArchive
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.campaign import SubmitFlags
from dradar_operator.cli.flags.secrets import CredentialKind
from dradar_operator.cli.prompts import Prompter
from dradar_operator.cli.submit.manifest_file import find_schema_errors, read_manifest

MAX_NAME_LENGTH = 56

_NAME_PATTERN = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


def slugify(text: str, default: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Convert `text` to a resource name. Return `default` if it has no ASCII letter or digit."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:max_length].strip("-") or default


class ManifestBuilder[C: Campaign]:
    """A manifest under construction. A field's `path` is dotted and relative to `spec`, as in `models.0.name`."""

    def __init__(self, kind: type[C], flags: SubmitFlags) -> None:
        self.kind = kind
        self.prompter = Prompter(disabled=flags.assume_yes)
        self.uploads: list[UploadArchive] = []
        self.secrets: dict[str, CredentialKind] = {}
        """The Secrets that the manifest refers to, by name."""
        self._flags_by_path: dict[str, str] = {}
        self.metadata, self.spec = read_manifest(flags.manifest_file, kind) if flags.manifest_file else ({}, {})
        if flags.name is not None:
            self.metadata["name"] = flags.name
        self.set_field("concurrency", flags.concurrency, "--concurrency")
        self.set_field("timeLimitSeconds", flags.time_limit_seconds, "--time-limit")

    def get_field(self, path: str) -> Any:
        """Return the field's value, or None if it is unset."""
        value: Any = self.spec
        for key in path.split("."):
            value = value[int(key)] if isinstance(value, list) else (value or {}).get(key)
        return value

    def set_field(self, path: str, value: object, flag: str = "") -> None:
        """Set the field unless `value` is None, as an omitted flag is. Validation errors name `flag`."""
        if value is None:
            return
        *parent_keys, last_key = path.split(".")
        parent: Any = self.spec
        for key in parent_keys:
            parent = parent[int(key)] if isinstance(parent, list) else parent.setdefault(key, {})
        parent[last_key] = value
        self._flags_by_path[path] = flag

    def set_secret(self, path: str, flag_value: str | None, kind: CredentialKind) -> None:
        """Set a Secret's name from its flag, the manifest file or the default, in that order of precedence."""
        name = flag_value or self.get_field(path) or kind.default_secret_name
        self.set_field(path, name, kind.secret_flag)
        self.secrets[name] = kind

    def remove_fields(self, *paths: str) -> None:
        for path in paths:
            parent_path, _, key = path.rpartition(".")
            ((self.get_field(parent_path) if parent_path else self.spec) or {}).pop(key, None)

    def require_field(self, path: str, flag: str, label: str, parse: Callable[[str], object] = str) -> None:
        """Prompt for the field if it is unset, until the schema accepts the answer."""

        def apply_answer(answer: str) -> None:
            self.set_field(path, parse(answer), flag)
            if message := find_schema_errors(self.kind, self.metadata, self.spec).get(f"spec.{path}"):
                raise ValueError(message)

        if self.get_field(path) in (None, []):
            self.prompter.prompt_value(flag, label, apply_answer)

    def add_upload(self, archive: UploadArchive) -> str:
        """Queue `archive` for upload, and return the digest that the manifest refers to it by."""
        self.uploads.append(archive)
        return archive.sha256

    def validate_spec(self, *, partial: bool = False) -> None:
        """Raise for the first schema error: UsageError if a flag set the field, else CommandError.

        With `partial`, ignore missing fields. The API server validates the rules that span several fields.
        """
        for path, message in find_schema_errors(self.kind, self.metadata, self.spec, partial=partial).items():
            flags = [
                flag for key, flag in self._flags_by_path.items() if flag and f"{path}.".startswith(f"spec.{key}.")
            ]
            raise UsageError(f"{flags[-1]} ({path}): {message}") if flags else CommandError(f"{path}: {message}")

    def build_manifest(self, default_name: str) -> Json:
        """Validate and return the complete manifest."""
        metadata = {"name": default_name} | self.metadata
        if not (_NAME_PATTERN.fullmatch(name := metadata["name"]) and len(name) <= MAX_NAME_LENGTH):
            raise UsageError(f"--name must be at most {MAX_NAME_LENGTH} characters of a-z, 0-9 and '-', got {name!r}")
        self.validate_spec()
        manifest = {"apiVersion": API_VERSION, "kind": self.kind.get_kind(), "metadata": metadata, "spec": self.spec}
        # The round trip removes enums and shared objects, which YAML would print as tags and aliases.
        return dict(json.loads(json.dumps(manifest)))
