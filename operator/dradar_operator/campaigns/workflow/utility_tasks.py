"""Agentless tasks that fetch Git sources and resolve image tags.

The operator never connects to an address that a user supplied. A Pod in the user's namespace does, subject to that
namespace's network policies.
"""

import hashlib
import itertools
import json
from collections.abc import Sequence

from dradar_operator.api.records.execution_plan import ANY_HOST, CommandStep, ExecutionPlan, PhaseEgress
from dradar_operator.api.records.harbor_task import ContainerDefinition, NetworkAccess, NetworkMode, TaskResources
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.evaluation import TrialsCampaign
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.sources import GitSource
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial.blobs import read_job_stdout
from dradar_operator.campaigns.trial.images import replace_tag
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.controller.errors import InvalidSpecError, RetryableError
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR, apply_registry_mirror
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore

_ARCHIVE_NAME = "tree.tar.gz"
_ARCHIVE_PATH = f"{RECEIPTS_DIR}/{_ARCHIVE_NAME}"
_TIMEOUT_SECONDS = 1800
# Well below the size limit of a command line.
_MAX_TAGS_PER_TASK = 1000


def build_builtin_container(image: str, memory_mb: int = 512) -> ContainerDefinition:
    """Return the container definition for one of the operator's own images."""
    resources = TaskResources(cpus=None, memory_mb=memory_mb, storage_mb=1024, gpus=0, gpu_types=())
    return ContainerDefinition(
        image, "/work", {}, resources, NetworkAccess(NetworkMode.PUBLIC), 600, None, uploads_environment=False
    )


def build_toolbox_argv(program: str, *arguments: str) -> list[str]:
    return ["python3", "-m", f"dradar_operator.toolbox.{program}", *arguments]


def require_toolbox_image(settings: OperatorSettings) -> str:
    """Return the toolbox image. Raise RetryableError if the admin has not configured one."""
    if not settings.toolbox_image:
        message = "The campaign needs the `toolbox` image. Ask the admin to set images.toolbox in Helm."
        raise RetryableError(Reason.TOOLBOX_MISSING, message)
    return settings.toolbox_image


class UtilityTaskRunner:
    """Runs toolbox programs as tasks of one campaign."""

    def __init__(
        self, campaign: TrialsCampaign, dispatcher: TaskDispatcher, evidence: EvidenceStore, settings: OperatorSettings
    ) -> None:
        self._campaign = campaign
        self._dispatcher = dispatcher
        self._evidence = evidence
        self._settings = settings

    async def fetch_git_source(self, source: GitSource, directories: Sequence[str] = ()) -> str:
        """Fetch `source`, or only its `directories`, and return the evidence path of the gzipped tar archive.

        Raise InvalidSpecError if every attempt fails.
        """
        arguments = [source.url, source.commit.lower(), (source.path or "").strip("/"), _ARCHIVE_PATH, *directories]
        attempt = await self._run_program("fetch", arguments, [source.secret] if source.secret else [])
        if not attempt.valid:
            hint = f"Edit the source, or retry with `kubectl dradar resume {self._campaign.name}`."
            raise InvalidSpecError(Reason.SOURCE_UNAVAILABLE, f"Cannot fetch {source.url}. {attempt.message} {hint}")
        return f"{layout.get_task_path(attempt.name)}/{layout.EXPORTS_DIRECTORY}/{_ARCHIVE_NAME}"

    async def resolve_tags(self, tags: Sequence[str]) -> dict[str, str]:
        """Map each tag to its reference by digest. An unresolved tag is omitted; its first Pod pins it."""
        pod, mirrors = self._campaign.spec.pod, self._settings.task_pods.registry_mirrors
        references: dict[str, str] = {}
        for batch in itertools.batched(tags, _MAX_TAGS_PER_TASK, strict=False):
            original_tags = {apply_registry_mirror(tag, mirrors): tag for tag in batch}
            attempt = await self._run_program("digests", list(original_tags), (pod and pod.image_pull_secrets) or [])
            if not attempt.valid:
                continue
            stdout = await read_job_stdout(self._evidence / layout.get_task_path(attempt.name), "digests")
            for mirrored_tag, digest in json.loads(stdout or "{}").items():
                if digest:
                    tag = original_tags[mirrored_tag]
                    references[tag] = replace_tag(tag, digest)
        return references

    async def _run_program(self, program: str, arguments: list[str], secrets: list[str]) -> AttemptResult:
        step = CommandStep(
            name=program,
            argv=build_toolbox_argv(program, *arguments),
            timeout_seconds=_TIMEOUT_SECONDS,
            failure_reason=Reason.UTILITY_TASK_FAILED,
            secrets=secrets,
        )
        plan = ExecutionPlan(
            title=program,
            container=build_builtin_container(require_toolbox_image(self._settings)),
            uses_builtin_image=True,
            egress={TrialPhase.SETUP: PhaseEgress(hosts=[ANY_HOST])},
            setup=[step],
            exports=[_ARCHIVE_PATH],
        )
        # `resumed_at` is part of the key, so resuming the campaign gives a failed program new attempts.
        inputs = json.dumps([arguments, secrets, str(self._campaign.status.resumed_at)])
        return await self._dispatcher.run_plan(f"{program}/{hashlib.sha256(inputs.encode()).hexdigest()[:16]}", plan)
