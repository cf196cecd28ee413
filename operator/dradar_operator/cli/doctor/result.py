"""The result of a check."""

from dataclasses import dataclass
from enum import StrEnum


class DoctorStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class DoctorResult:
    status: DoctorStatus
    message: str
    hint: str = ""

    def to_json(self) -> dict[str, str]:
        """Return the fields under their keys in `-o json`."""
        return {"result": self.status.value, "message": self.message, "remedy": self.hint}
