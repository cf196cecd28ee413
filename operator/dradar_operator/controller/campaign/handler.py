"""The interface that a campaign kind implements. `main.py` registers one handler per kind."""

from typing import Protocol

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail
from dradar_operator.api.v1alpha1.task import TaskStatus
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate


class CampaignHandler[C: Campaign](Protocol):
    """Decides which tasks a campaign needs, and executes them. It reports failures with the exceptions of `errors`."""

    resource: type[C]
    task_policy: TaskPolicy

    async def reconcile(self, scope: CampaignScope[C]) -> float | None:
        """Create the tasks that are due. Return the seconds after which to reconcile again even without a change."""

    def get_completion(self, campaign: C, task_index: TaskIndex) -> ConditionDetail | None:
        """Return the detail of the Complete condition, or None if the campaign is not complete."""

    async def get_results(self, campaign: C) -> bytes | None:
        """Return the JSON from which reports are built, or None if there is none."""

    def resume(self, campaign: C) -> None:
        """Update `campaign.status` after the user has resumed the halted campaign."""

    def cleanup(self, campaign: C) -> None:
        """Release the in-memory state of a deleted campaign."""

    async def execute_task(
        self, scope: TaskScope, evidence: TaskEvidence, start_gate: StartGate, pod_manager: PodManager
    ) -> ConditionDetail:
        """Execute a task, and return the detail of its Complete condition.

        The call can be cancelled at any point and repeated from the start, so every step must be idempotent. An agent
        may start only after `start_gate.acquire` has returned True.
        """

    def recover_task(self, action: Action, status: TaskStatus) -> str | None:
        """Update the status of an ended task so that `execute_task` continues it, or return why that is impossible."""

    def get_halt_details(self, status: TaskStatus) -> list[str]:
        """Return confirmed facts about a halted task, for the message of its Halted condition."""

    async def close(self) -> None:
        """Release the handler's resources when the operator shuts down."""
