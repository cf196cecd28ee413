"""The exceptions that end a reconcile, grouped by what the reconciler does next.

ReconcileError
├── RetryableError                set the Blocked condition, and retry until the cause is fixed
└── TerminalError                 set the Halted condition, and wait for the user
    └── CampaignTerminalError     also prevent the campaign's existing tasks from starting their agents
        └── InvalidSpecError      also clear the condition when the spec is edited
TaskWithdrawnError                complete a task whose agent has not started, and do not count it
RequeueError                      read the resource again, and reconcile it from the start
"""

import contextlib
import logging
from collections.abc import Iterator
from datetime import datetime
from http import HTTPStatus
from typing import Self

from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionedStatus, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.sandbox.connections import SidecarError
from dradar_operator.evidence.store import StoreError
from dradar_operator.kube.client import KubeError

logger = logging.getLogger(__name__)

MIN_RETRY_DELAY_SECONDS = 2.0
MAX_RETRY_DELAY_SECONDS = 30.0


class ReconcileError(Exception):
    """An error that is reported in a condition."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.detail = ConditionDetail(reason, message)

    @classmethod
    def from_detail(cls, detail: ConditionDetail) -> Self:
        return cls(detail.reason, detail.message)


class RetryableError(ReconcileError):
    """Sets the Blocked condition. The reconcile is retried."""


class TerminalError(ReconcileError):
    """Sets the Halted condition. Only a user's action clears it."""


class CampaignTerminalError(TerminalError):
    """Halts the campaign, and prevents its existing tasks from starting their agents."""


class InvalidSpecError(CampaignTerminalError):
    """Halts the campaign until its spec is edited."""


class TaskWithdrawnError(Exception):
    """Completes a task before its start gate. The task does not count toward the campaign's total."""


class RequeueError(Exception):
    """The reconcile is based on stale state, and must start again."""


@contextlib.contextmanager
def convert_persistent_errors() -> Iterator[None]:
    """Convert errors that a retry alone will not fix to RetryableError, so that they appear in a condition.

    Transient API and network errors propagate, and the work queue retries them.
    """
    try:
        yield
    except StoreError as error:
        hint = "Ask the admin to repair it or free space; work then continues."
        raise RetryableError(
            Reason.EVIDENCE_STORE_FAILED, f"The evidence store cannot be used: {error}. {hint}"
        ) from error
    except SidecarError as error:
        message = f"A sidecar request failed: {error}. Check the disk of the Pod's node."
        raise RetryableError(Reason.SIDECAR_FAILED, message) from error
    except KubeError as error:
        if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN):
            raise
        message = f"The API server rejected a request of the operator: {error}. Ask the admin."
        raise RetryableError(Reason.REQUEST_REFUSED, message) from error
    except ReconcileError, RequeueError, OSError:
        raise
    except Exception as error:
        logger.exception("unexpected error during a reconcile")
        message = f"{error!r}. The operator's log has the traceback; please report it."
        raise RetryableError(Reason.INTERNAL_ERROR, message) from error


def get_retry_delay_seconds(status: ConditionedStatus, now: datetime) -> float:
    """Return a tenth of the time for which `status` has been Blocked, within the minimum and maximum delay."""
    blocked = status.get_true_condition(ConditionType.BLOCKED)
    blocked_seconds = (now - blocked.last_transition_time).total_seconds() if blocked else 0
    return min(MAX_RETRY_DELAY_SECONDS, max(MIN_RETRY_DELAY_SECONDS, blocked_seconds / 10))
