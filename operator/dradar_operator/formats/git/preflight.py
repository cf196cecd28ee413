"""Parses the output of preflight.sh."""

from base64 import b64decode
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from dradar_operator.api.text import sanitize_line
from dradar_operator.formats.git.project_names import derive_repository_names, parse_manifest_names

_Base64Bytes = Annotated[bytes, BeforeValidator(lambda text: b64decode(str(text)))]


class _PreflightOutput(BaseModel):
    checks: dict[str, _Base64Bytes] = Field(min_length=1)
    manifests: list[tuple[_Base64Bytes, _Base64Bytes]]


@dataclass(frozen=True)
class PreflightReport:
    checks: dict[str, str | None]
    """The error message of each check, or None if it passed."""
    package_names: tuple[str, ...]
    """The names under which the project may be published."""

    @property
    def problems(self) -> list[str]:
        return [problem for problem in self.checks.values() if problem]


def parse_preflight_report(stdout: str, repository_url: str = "") -> PreflightReport:
    """Parse `stdout`. Malformed or truncated output is returned as a failed check."""
    try:
        output = _PreflightOutput.model_validate_json(stdout)
    except ValidationError:
        return PreflightReport(
            {"report": f"Expected a JSON report from the preflight, got: {sanitize_line(stdout, 200)}"}, ()
        )
    checks = {
        name: sanitize_line(error.decode(errors="replace")) if error else None for name, error in output.checks.items()
    }
    checks["names"] = None
    names = derive_repository_names(repository_url)
    for encoded_path, content in output.manifests:
        path = encoded_path.decode(errors="replace")
        try:
            names |= parse_manifest_names(path, content)
        except ValueError as error:
            # Only a top-level manifest must parse: subdirectories contain templates and invalid test fixtures.
            if "/" not in path:
                checks["names"] = sanitize_line(f"The project's name cannot be read from {path}: {error}")
    return PreflightReport(checks, tuple(sorted(names)))
