"""Selects the coreset, the tasks on which guidance is optimized, from the task pool."""

import asyncio
import itertools
from collections.abc import Sequence

from dradar_operator.api.records.campaign_plan import PlannedGuidance, PlannedTask
from dradar_operator.api.records.lineage import Lineage, RatedTask
from dradar_operator.api.v1alpha1.evolution import CoresetMethod, DRadarEvolution
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.evolution import outputs, sampling
from dradar_operator.campaigns.evolution.role_runner import RoleRunner
from dradar_operator.campaigns.evolution.roles import LOOP_PRIORITY, Role, RoleCall
from dradar_operator.campaigns.workflow.messages import Priority
from dradar_operator.campaigns.workflow.trial_runner import TrialRunner
from dradar_operator.concurrency.parallel import gather_or_cancel
from dradar_operator.controller.errors import CampaignTerminalError
from dradar_operator.formats.trajectory import summary
from dradar_operator.formats.untrusted_text import truncate_middle

_MAX_SUMMARY_CHARACTERS = 4 * summary.MAX_SUMMARY_TOKENS


class CoresetSelector:
    """Samples the pool, and records the ratings, the excluded tasks and the coreset in `lineage`."""

    def __init__(
        self,
        campaign: DRadarEvolution,
        roles: RoleRunner,
        trials: TrialRunner,
        initial_guidance: PlannedGuidance,
        lineage: Lineage,
    ) -> None:
        self._spec = campaign.spec
        self._resumed_at = campaign.status.resumed_at
        self._roles = roles
        self._trials = trials
        self._initial_guidance = initial_guidance
        self._lineage = lineage

    async def select_coreset(self, pool: Sequence[PlannedTask], *, is_preselected: bool) -> list[PlannedTask]:
        """Return the sampled tasks that pass their leak check. If `is_preselected`, the sample is all of `pool`.

        Raise CampaignTerminalError if the embedding fails or no task remains.
        """
        tasks, exclusions = {task.name: task for task in pool}, self._lineage.left_out
        names = list(tasks) if is_preselected else await self._sample_pool(pool)
        failed_checks = await gather_or_cancel(
            self._trials.run_leak_check(tasks[name], (LOOP_PRIORITY,)) for name in names
        )
        exclusions |= {name: check.message for name, check in zip(names, failed_checks, strict=True) if check}
        self._lineage.coreset = [name for name in names if name not in exclusions]
        if not self._lineage.coreset:
            name, message = next(iter(exclusions.items()))
            hint = "Apply a new evolution with other tasks."
            raise CampaignTerminalError(
                Reason.NO_CORESET, f"Every coreset task was excluded. {hint} First exclusion, {name}: {message}"
            )
        return [tasks[name] for name in self._lineage.coreset]

    async def _sample_pool(self, pool: Sequence[PlannedTask]) -> list[str]:
        options = self._spec.coreset
        if options.method == CoresetMethod.RANDOM:
            return sampling.sample_random([task.name for task in pool], options.size, self._spec.split.seed)
        results = await gather_or_cancel(
            self._rate_task(task, (LOOP_PRIORITY, index)) for index, task in enumerate(pool)
        )
        self._lineage.ratings = ratings = [rating for rating in results if rating]
        if not ratings:
            return []
        vectors = await self._embed_fingerprints([rating.fingerprint for rating in ratings])
        difficulties = [rating.difficulty for rating in ratings]
        indexes = await asyncio.to_thread(sampling.sample_dpp, difficulties, vectors, options.size, options.theta)
        return [ratings[index].task for index in indexes]

    async def _rate_task(self, task: PlannedTask, priority: Priority) -> RatedTask | None:
        """Return the task's rating, or record why it is excluded and return None."""
        roles, exclusions = self._roles, self._lineage.left_out
        if failed_check := await self._trials.run_leak_check(task, priority):
            exclusions[task.name] = failed_check.message
            return None
        # An imported session replaces the probe.
        probe_call = RoleCall(Role.PROBE, task.name, priority)
        probe = None if task.past else await roles.run_solver(probe_call, task, self._initial_guidance)
        if probe and not probe.valid:
            exclusions[task.name] = f"It has no valid probe. {probe.message}"
            return None

        async def read_summary() -> str:
            if probe is None:
                return truncate_middle((await roles.read_imported_rollout(task)).trajectory, _MAX_SUMMARY_CHARACTERS)
            return await outputs.read_trajectory(roles.get_task_evidence(probe), summary.summarize_trajectory)

        attempt = await roles.run_rater(RoleCall(Role.RATE, task.name, priority), task, read_summary)
        if not attempt.valid:
            exclusions[task.name] = f"It has no valid rating. {attempt.message}"
            return None
        rating = await outputs.read_rating(roles.get_task_evidence(attempt))
        return RatedTask(
            task=task.name, difficulty=rating.difficulty, fingerprint=rating.abstract_fingerprint, call=attempt.name
        )

    async def _embed_fingerprints(self, fingerprints: list[str]) -> list[list[float]]:
        """Return one vector per fingerprint. The probes are already paid for, so each resume allows another call."""
        for call_number in itertools.count(1):
            call = RoleCall(Role.EMBED, str(call_number), (LOOP_PRIORITY,))
            attempt = await self._roles.run_embedder(call, fingerprints)
            ended_before_resume = self._resumed_at and attempt.ended_at and attempt.ended_at <= self._resumed_at
            if attempt.valid or not ended_before_resume:
                break
        if not attempt.valid:
            raise CampaignTerminalError(Reason.EMBEDDING_FAILED, attempt.message)
        return await outputs.read_embeddings(self._roles.get_task_evidence(attempt))
