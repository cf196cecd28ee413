"""The sources of tasks, harness code and guidance. Each source identifies its content by a commit or a digest."""

from typing import Annotated

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import Model, ObjectName, build_cel_rules

MAX_UPLOAD_BYTES = 1 << 30

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", max_length=64)]
# The pattern rejects a user name or password, because the URL is stored in the evidence.
Url = Annotated[str, Field(pattern=r"^https?://[^/@\s?#]+(/[^\s?#]*)?$", max_length=1024)]
RelativePath = Annotated[
    str,
    Field(
        max_length=512,
        json_schema_extra=build_cel_rules(
            ("!self.startsWith('/') && !self.contains('..')", "the path must be relative and must not contain '..'")
        ),
    ),
]


class GitSource(Model):
    url: Url
    """The repository's HTTP or HTTPS URL, without credentials. A Pod in this namespace fetches it, not the operator."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{40}$", max_length=40)]
    """The full 40-character commit ID. Branches and tags are not accepted, because they can move."""
    path: RelativePath | None = None
    """The directory to use, relative to the repository's root. Default: the whole repository."""
    secret: ObjectName | None = None
    """For a private repository, the name of a Secret with the keys `username` and `password`."""


class ContentSource(Model):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            ("has(self.git) != has(self.upload)", "exactly one of git and upload must be set")
        )
    )

    git: GitSource | None = None
    """A Git repository at a commit. Set either `git` or `upload`."""
    upload: Sha256 | None = None
    """The SHA-256 digest of a local directory that `kubectl dradar` uploads. Set either `git` or `upload`."""
