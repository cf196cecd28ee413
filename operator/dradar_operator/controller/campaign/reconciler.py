"""One reconcile of a campaign: user actions, the circuit breaker, the kind's handler, the status and the TTL."""

from datetime import timedelta

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.handler import CampaignHandler
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.errors import (
    CampaignTerminalError,
    InvalidSpecError,
    RetryableError,
    TerminalError,
    convert_persistent_errors,
    get_retry_delay_seconds,
)
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.kube.client import KubeClient


class CampaignReconciler[C: Campaign]:
    """Performs the steps that all campaign kinds share, and delegates task creation to `handler`."""

    def __init__(
        self,
        scope: CampaignScope[C],
        handler: CampaignHandler[C],
        kube: KubeClient,
        clock: Clock,
        scheduler: SlotScheduler,
    ) -> None:
        self._scope = scope
        self._handler = handler
        self._kube = kube
        self._clock = clock
        self._scheduler = scheduler
        self._campaign = scope.campaign
        self._status = scope.campaign.status

    async def reconcile(self) -> float | None:
        """Return the seconds after which to reconcile again, or None to wait for a change."""
        self._handle_resume()
        self._handle_stop()
        self._check_breaker()
        delays = (
            self._update_usage_pause(),
            self._scheduler.relax_throttle(self._campaign, self._clock.now()),
            await self._run_handler(),
            await self._scope.flush_status(),
            await self._delete_if_expired(),
        )
        return min((delay for delay in delays if delay is not None), default=None)

    def _handle_resume(self) -> None:
        """Clear the Halted condition after a `resume` action, or after an edit of an invalid spec."""
        status, metadata, now = self._status, self._campaign.metadata, self._clock.now()
        if action_value := status.get_pending_action(Action.RESUME, metadata):
            status.handled[Action.RESUME] = action_value
            status.resumed_at, status.paused_until = now, None
        is_spec_edited = status.halted_generation not in (None, metadata.generation)
        if (action_value or is_spec_edited) and status.get_true_condition(ConditionType.HALTED):
            status.set_condition(ConditionType.HALTED, None, now)
            status.halt_blocks_tasks, status.halted_generation = False, None
            self._handler.resume(self._campaign)

    def _handle_stop(self) -> None:
        if action_value := self._status.get_pending_action(Action.STOP, self._campaign.metadata):
            self._status.handled[Action.STOP] = action_value
            message = "The user stopped the campaign. The agents' work so far is stored and delivered."
            self._set_halted(CampaignTerminalError(Reason.STOPPED, message))

    def _check_breaker(self) -> None:
        if not self._status.halt_blocks_tasks and (
            detail := self._scope.task_index.breaker.get_trip_reason(self._status)
        ):
            self._set_halted(CampaignTerminalError.from_detail(detail))

    def _update_usage_pause(self) -> float | None:
        """Start or end the pause for a usage limit. Return the seconds until its reset, or None if there is none."""
        status, resets_at = self._status, self._scope.task_index.breaker.get_usage_reset(self._status)
        if seconds := self._clock.get_seconds_until(resets_at):
            status.paused_until = resets_at
            return seconds
        status.paused_until, status.last_limit_reset_at = None, resets_at or status.last_limit_reset_at
        return None

    async def _run_handler(self) -> float | None:
        try:
            with convert_persistent_errors():
                return await self._handler.reconcile(self._scope)
        except TerminalError as error:
            self._set_halted(error)
            return None
        except RetryableError as error:
            self._scope.blocked_reason = error.detail
            return get_retry_delay_seconds(self._status, self._clock.now())

    async def _delete_if_expired(self) -> float | None:
        """Delete the campaign if `ttlSecondsAfterFinished` has elapsed. Otherwise return the seconds left, if any."""
        complete = self._status.get_true_condition(ConditionType.COMPLETE)
        ttl_seconds = self._campaign.spec.ttl_seconds_after_finished
        if complete is None or ttl_seconds is None or self._campaign.is_deleting:
            return None
        if seconds := self._clock.get_seconds_until(complete.last_transition_time + timedelta(seconds=ttl_seconds)):
            return seconds
        await self._kube.delete(self._campaign, grace_seconds=0)
        return None

    def _set_halted(self, error: TerminalError) -> None:
        status, now = self._status, self._clock.now()
        is_spec_error = isinstance(error, InvalidSpecError)
        hint = "" if is_spec_error else f" To continue: `kubectl dradar resume {self._campaign.name}`."
        message = f"{error.detail.message}{hint} [{now:%Y-%m-%dT%H:%M:%SZ}; evidence {self._scope.evidence.path}]"
        status.set_condition(ConditionType.HALTED, ConditionDetail(error.detail.reason, message), now)
        status.halt_blocks_tasks = isinstance(error, CampaignTerminalError)
        status.halted_generation = self._campaign.metadata.generation if is_spec_error else None
