"""Requests an action, such as `stop` or `refresh`, by setting its annotation on a campaign or a task."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Action, ConditionType
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.client.recovery import RUN_RECOVERY_ACTIONS, select_eligible_tasks
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.output import print_notice
from dradar_operator.concurrency.parallel import run_concurrently
from dradar_operator.kube.client import KubeError

ACKNOWLEDGEMENT_TIMEOUT_SECONDS = 15
POLL_INTERVAL_SECONDS = 0.2

type _Target = Campaign | DRadarTask


async def request_action(session: ClusterSession, action_name: str, name: str, *, dry_run: bool) -> None:
    """Request the action on the resource `name`, or on each eligible task if it is a recovery action on a run.

    Raise CommandError if the action does not apply, or if any request fails or is rejected.
    """
    action, target = Action(action_name), await session.get_campaign_or_task(name)
    if isinstance(target, DRadarRun) and action in RUN_RECOVERY_ACTIONS:
        tasks = select_eligible_tasks(action, target.name, await session.list_tasks(target))
        errors = await _send_requests(session, action, tasks, dry_run=dry_run)
        for task_name, error in errors.items():
            print_notice(f"dradartask/{task_name}: {error}")
        if errors:
            raise CommandError(f"{action} failed or is unacknowledged for {len(errors)} of {len(tasks)} eligible tasks")
        return
    if isinstance(target, Campaign):
        _validate_campaign_action(action, target)
    else:
        _validate_task_action(action, target)
    if errors := await _send_requests(session, action, [target], dry_run=dry_run):
        raise errors[target.name]


async def _send_requests(
    session: ClusterSession, action: Action, targets: Sequence[_Target], *, dry_run: bool
) -> dict[str, Exception]:
    """Annotate all `targets`, then wait for them under one deadline. Print each success, and return errors by name."""
    request_id = datetime.now(UTC).isoformat()
    errors: dict[str, Exception] = {}

    async def run_step(step: Callable[[_Target], Awaitable[object]]) -> None:
        async def run_for_target(target: _Target) -> None:
            try:
                await step(target)
            except (CommandError, KubeError) as error:
                errors[target.name] = error

        await run_concurrently([target for target in targets if target.name not in errors], run_for_target)

    if not dry_run:
        patch = {"annotations": {action.annotation: request_id}}
        await run_step(lambda target: session.kube.patch_metadata(target, patch))
        if action not in (Action.STOP, Action.RESUME):
            deadline = time.monotonic() + ACKNOWLEDGEMENT_TIMEOUT_SECONDS
            await run_step(lambda target: _wait_for_acknowledgement(session, target, action, request_id, deadline))
    outcome = "would be requested (dry run)" if dry_run else "requested"
    for target in targets:
        if target.name not in errors:
            print(f"{target.get_kind().lower()}/{target.name}: {action} {outcome}")
    return {target.name: errors[target.name] for target in targets if target.name in errors}


def _validate_campaign_action(action: Action, campaign: Campaign) -> None:
    if action == Action.REGRADE:
        if not (isinstance(campaign, DRadarEval) and campaign.status.regradable):
            raise CommandError(f"cannot regrade {campaign.name}: it is not an evaluation with a separate verifier")
    elif action not in (Action.STOP, Action.RESUME):
        raise CommandError(
            f"{action} does not apply to a {campaign.get_kind()}; "
            f"`kubectl dradar status {campaign.name}` lists its tasks"
        )
    elif action == Action.RESUME and not _can_resume(campaign):
        hint = "; it is suspended, so set spec.suspend to false" if campaign.spec.suspend else ""
        raise CommandError(f"{campaign.name} is not halted{hint}")


def _can_resume(campaign: Campaign) -> bool:
    """Return whether the campaign is halted, or is blocked by a wait that `resume` ends early."""
    blocked = campaign.status.get_true_condition(ConditionType.BLOCKED)
    is_waiting = blocked is not None and blocked.reason in (Reason.USAGE_LIMIT, Reason.IDENTITY_REFUSED)
    return is_waiting or campaign.status.get_true_condition(ConditionType.HALTED) is not None


def _validate_task_action(action: Action, task: DRadarTask) -> None:
    if action == Action.REGRADE:
        raise CommandError(
            f"regrade applies to a whole evaluation, to prevent cherry-picking: use {task.spec.campaign.name}"
        )
    if action == Action.RESUME:
        raise CommandError("a task never runs twice; resume its campaign, or use retry-upload, refresh or recapture")
    if action == Action.STOP and (task.status.has_ended or task.status.agent):
        raise CommandError(f"task {task.name} has no agent to stop")
    if action != Action.STOP and not task.status.has_ended:
        raise CommandError(f"task {task.name} is still in progress, at stage {task.status.stage}")


async def _wait_for_acknowledgement(
    session: ClusterSession, target: _Target, action: Action, request_id: str, deadline: float
) -> None:
    while (target := await session.reload_resource(target)).status.handled.get(action) != request_id:
        if time.monotonic() >= deadline:
            raise CommandError(
                f"the operator did not acknowledge {action} within {ACKNOWLEDGEMENT_TIMEOUT_SECONDS} s; "
                "the request remains pending until the operator processes it"
            )
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
    if isinstance(target, DRadarTask) and target.status.action_error:
        raise CommandError(target.status.action_error)
