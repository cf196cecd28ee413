"""One task's entry in RHO's grading_environment.json. It configures only the verifier, identically for every arm."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from dradar_operator.formats.swebench.row import CommitId

_FIXTURE_PATH = re.compile(r"internal/ext/testdata/(\w[\w.-]*/)*\w[\w.-]*\.(json|ya?ml)", re.ASCII)


def _validate_fixture_path(path: str) -> str:
    if not _FIXTURE_PATH.fullmatch(path):
        raise ValueError("is not a JSON or YAML file in internal/ext/testdata/")
    return path


def _reject_static_resources(resources: dict[str, object]) -> dict[str, object]:
    if resources:
        raise ValueError(
            "is not supported, because the proxy does not serve local files; allow the verifier to reach their hosts"
        )
    return resources


class GradingOverrides(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    workers: Annotated[int, Field(ge=1, le=8, strict=True)] = 2
    install_linux_headers: bool = False
    test_fixtures: tuple[Annotated[str, AfterValidator(_validate_fixture_path)], ...] = ()
    test_fixture_commit: CommitId | None = None
    static_resources: Annotated[dict[str, object], AfterValidator(_reject_static_resources)] = {}

    @model_validator(mode="after")
    def _require_fixture_commit(self) -> Self:
        if self.test_fixtures and not self.test_fixture_commit:
            raise ValueError("has test_fixtures without a test_fixture_commit")
        return self
