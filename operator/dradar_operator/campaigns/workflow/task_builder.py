"""Creates the DRadarTask for an execution plan."""

import math
import uuid
from typing import Any

from dradar_operator.api.records import harbor_task as harbor_model
from dradar_operator.api.records.execution_plan import ExecutionPlan, get_execution_plan_path
from dradar_operator.api.records.resolved_image import ResolvedImage
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements
from dradar_operator.api.v1alpha1.task import EnvironmentSpec, TaskSpec
from dradar_operator.campaigns.trial.images import read_resolved_image
from dradar_operator.campaigns.workflow.utility_tasks import require_toolbox_image
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.settings import GpuSettings, OperatorSettings

_MAX_TITLE_CHARACTERS = 200


async def create_task(scope: CampaignScope[Any], plan: ExecutionPlan, settings: OperatorSettings) -> None:
    """Store `plan` in the evidence, then create the campaign's next task for it."""
    if plan.is_confined:
        # The egress proxy runs the toolbox image.
        require_toolbox_image(settings)
    image = None if plan.uses_builtin_image else await read_resolved_image(scope.evidence, plan.container.image)
    model = plan.agent.model if plan.agent else None
    spec = TaskSpec(
        campaign=scope.reference,
        number=scope.next_number,
        execution_id=uuid.uuid4().hex,
        title=sanitize_line(plan.title, _MAX_TITLE_CHARACTERS) or "task",
        model=model.name if model else None,
        effort=model.effort if model else None,
        time_limit_seconds=_get_time_limit_seconds(plan),
        environment=_build_environment(plan, image, settings.task_pods.gpus),
        call=plan.call,
    )
    path = get_execution_plan_path(spec.execution_id)
    await scope.next_evidence.write_json(path, plan.model_dump(mode="json", by_alias=True))
    await scope.create_task(spec)
    scope.advance_task_number()


def _get_time_limit_seconds(plan: ExecutionPlan) -> int:
    """Return the agent's timeout, or for an agentless task the sum of its setup and verifier timeouts."""
    if plan.agent:
        return plan.agent.timeout_seconds
    verifier_seconds = plan.verifier.timeout_seconds if plan.verifier else 0
    return math.ceil(max(1, sum(step.timeout_seconds for step in plan.setup) + verifier_seconds))


def _build_environment(plan: ExecutionPlan, image: ResolvedImage | None, gpus: GpuSettings) -> EnvironmentSpec:
    container, harness = plan.container, plan.agent.harness if plan.agent else None
    # The operator's own jobs need root. The image's user is overridden only after a first Pod has recorded it.
    id_override = 0 if plan.uses_builtin_image or (image and image.uid) else None
    return EnvironmentSpec(
        image=image.reference if image else container.image,
        uid=id_override,
        gid=id_override,
        toolkit_image=harness.toolkit_image if harness else None,
        resources=_build_resources(container.resources, gpus),
        gpu_types=list(container.resources.gpu_types) if container.resources.gpus else None,
        confined=plan.is_confined,
        pull_timeout_seconds=math.ceil(container.start_timeout_sec),
    )


def _build_resources(requested: harbor_model.TaskResources, gpus: GpuSettings) -> ResourceRequirements:
    """Set requests equal to limits, so that no trial benefits from an idle node."""
    quantities: dict[str, int | str | None] = {
        "cpu": f"{math.ceil(requested.cpus * 1000)}m" if requested.cpus else None,
        "memory": f"{requested.memory_mb}Mi" if requested.memory_mb else None,
        gpus.resource: requested.gpus,
    }
    limits = {name: quantity for name, quantity in quantities.items() if quantity}
    # Storage has no limit: it would also count the operator's logs and the toolkit, and cause evictions.
    storage = {"ephemeral-storage": f"{requested.storage_mb}Mi"} if requested.storage_mb else {}
    return ResourceRequirements(requests={**limits, **storage}, limits=limits)
