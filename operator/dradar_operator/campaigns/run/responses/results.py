"""The bodies that answer an upload or a lookup: a receipt, or an error."""

import math
from dataclasses import dataclass

from dradar_operator.campaigns.run.responses.json_fields import find_value, list_numbers, parse_object

ADAPTER_UNAVAILABLE = "adapter_unavailable"
GRADED = "graded"


@dataclass(frozen=True)
class UploadReceipt:
    """DRadar's record of an execution. A field that the body lacks is None."""

    request_id: str | None
    execution_id: str | None
    bundle_sha256: str | None
    status: str | None
    submission_id: str | None
    grading_state: str | None
    score: float | None

    @classmethod
    def parse(cls, content: bytes) -> UploadReceipt:
        body = parse_object(content)

        def find_text(*keys: str) -> str | None:
            return find_value(body, str, *(prefix + key for prefix in ("", "receipt.", "execution.") for key in keys))

        scores = list_numbers(body, "grading.score", "grading.result.score", "score", "grading.reward")
        numeric_id = find_value(body, int, "submission_id")
        return cls(
            request_id=find_text("request_id"),
            execution_id=find_text("execution_id"),
            bundle_sha256=find_text("bundle_sha256", "bundle.sha256"),
            status=find_text("status"),
            submission_id=find_text("submission_id") if numeric_id is None else str(numeric_id),
            grading_state=find_text("grading.state", "grading_state"),
            score=next((score for score in scores if abs(score) < math.inf), None),
        )


@dataclass(frozen=True)
class RadarErrorBody:
    """An error from the service or from a helper."""

    code: str | None
    message: str | None
    is_retryable: bool
    retry_after_seconds: float | None

    @classmethod
    def from_json(cls, body: object) -> RadarErrorBody:
        delays = list_numbers(body, "error.retry_after_seconds", "retry_after_seconds")
        return cls(
            code=find_value(body, str, "error.code", "detail.code", "code", "detail", "error", "status"),
            message=find_value(body, str, "error.message", "detail.message", "message"),
            is_retryable=find_value(body, bool, "error.retryable", "detail.retryable", "retryable") is True,
            retry_after_seconds=next(iter(delays), None),
        )
