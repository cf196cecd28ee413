"""The handling of DRadar's receipts that the uploader and the grade poller share."""

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.campaigns.run.responses.results import GRADED, UploadReceipt
from dradar_operator.campaigns.run.task_state import update_radar_status
from dradar_operator.controller.errors import TerminalError

RETRY_HINT = "then run `kubectl dradar retry-upload`"


class AdapterUnavailableError(TerminalError):
    def __init__(self) -> None:
        message = f"DRadar cannot grade this task yet (adapter_unavailable). Wait until it can, {RETRY_HINT}."
        super().__init__(Reason.ADAPTER_UNAVAILABLE, message)


def apply_receipt(receipt: UploadReceipt, status: TaskStatus) -> None:
    """Copy `receipt` to `status`. A field that the receipt lacks keeps its last confirmed value."""
    values = {
        "upload_status": receipt.status,
        "submission_id": receipt.submission_id,
        "grading_state": receipt.grading_state,
    }
    update_radar_status(status, **{name: sanitize_line(value, 200) for name, value in values.items() if value})
    if receipt.grading_state == GRADED and receipt.score is not None:
        status.stage, status.score = Stage.GRADED, receipt.score
