"""The options response: available harnesses and libraries, command templates and schemas."""

import json
from dataclasses import dataclass

from dradar_operator.api.meta import Json
from dradar_operator.campaigns.run.responses.json_fields import (
    Template,
    find_template,
    find_value,
    index_by_id,
    parse_object,
    require_value,
)

OPTIONS_PATH = "/api/v2/agent/options"
EXECUTIONS_PATH = "/api/v2/agent/executions"
PROGRESS_CAPABILITY = "dradar-agent-progress-client/1"
PROGRESS_HELPER_VERSION = "1.0.3"


@dataclass(frozen=True)
class LibraryAvailability:
    is_selectable: bool
    available_task_count: int | None
    accepts_new_work: bool
    description: str

    @property
    def has_selectable_tasks(self) -> bool:
        return self.is_selectable and bool(self.available_task_count)


@dataclass(frozen=True)
class ProgressCapability:
    runtime_sha256: str
    calls: Json


class ServiceOptions:
    """Parses `content`. Raises ContractError if it lacks the client contract or an endpoint."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._body = body = parse_object(content)
        self._client_contract: Json = require_value("options", body, dict, "client_contract")
        self.recommendation_url = self._require_url("recommendation_url")
        self.results_url = self._require_url("results_url")

    @property
    def harnesses(self) -> dict[str, dict[str, list[str]]]:
        """The efforts, by harness and model."""
        return {
            harness_name: {
                model_name: list(index_by_id(model.get("efforts")))
                for model_name, model in index_by_id(harness.get("models")).items()
            }
            for harness_name, harness in index_by_id(self._body.get("harnesses")).items()
        }

    @property
    def libraries(self) -> dict[str, LibraryAvailability]:
        return {name: self._parse_library(entry) for name, entry in index_by_id(self._body.get("libraries")).items()}

    @property
    def matching_fields(self) -> list[str]:
        """The metadata fields that the run record must repeat."""
        key = "required_matching_metadata_fields"
        paths = (f"client_contract.{key}", f"client_contract.run_record_schema.{key}", key)
        return [name for name in find_value(self._body, list, *paths) or [] if isinstance(name, str)]

    @property
    def is_progress_enabled(self) -> bool:
        """Whether any version of live progress is enabled, including an unsupported one."""
        return find_value(self._client_contract, bool, "progress.enabled") is True

    @property
    def progress(self) -> ProgressCapability | None:
        """The live progress capability, if it is enabled, complete and of the supported version."""
        progress: Json = find_value(self._client_contract, dict, "progress") or {}
        digest, calls = find_value(progress, str, "runtime_sha256"), find_value(progress, dict, "calls")
        is_supported = (
            self.is_progress_enabled
            and PROGRESS_CAPABILITY in progress.values()
            and progress.get("helper_version") == PROGRESS_HELPER_VERSION
            and any(EXECUTIONS_PATH in str(value) for key, value in progress.items() if key != "calls")
            and any("registration" in key for key in progress)
        )
        return ProgressCapability(digest, calls) if is_supported and digest and calls else None

    def find_template(self, name: str) -> Template | None:
        return find_template(self._client_contract.get("calls"), name)

    def require_schema(self, name: str) -> Json:
        schema: Json = require_value("client_contract", self._client_contract, dict, name)
        return schema

    def _require_url(self, key: str) -> str:
        return require_value("options", self._body, str, key, f"client_contract.{key}")

    def _parse_library(self, entry: Json) -> LibraryAvailability:
        counts = [find_value(entry, int, key) for key in ("available_task_count", "total_task_count")]
        notes = [" of ".join("?" if count is None else str(count) for count in counts) + " tasks available"]
        if entry.get("fully_ready") is False:
            notes.append(f"partly open: {json.dumps(entry.get('unavailable_reasons'), ensure_ascii=False)}")
        if (consumer := entry.get("grading_consumer", self._body.get("grading_consumer"))) is not None:
            notes.append(f"grading consumer: {json.dumps(consumer, ensure_ascii=False)}")
        return LibraryAvailability(
            is_selectable=entry.get("selectable") is True,
            available_task_count=counts[0],
            accepts_new_work=False not in (entry.get("new_work_enabled"), self._body.get("new_work_enabled")),
            description="; ".join(notes),
        )
