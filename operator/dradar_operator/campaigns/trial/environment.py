"""The task container: its image, users, file uploads and command steps."""

import itertools
import json
import math
from collections.abc import Mapping

from dradar_operator.api.credentials import MIN_CREDENTIAL_LENGTH
from dradar_operator.api.records.execution_plan import (
    ROOT_USER,
    WORKDIR_PLACEHOLDER,
    CommandStep,
    ExecutionPlan,
    FileUpload,
)
from dradar_operator.api.records.resolved_image import ResolvedImage
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.trial import shell
from dradar_operator.campaigns.trial.blobs import stream_blob
from dradar_operator.campaigns.trial.images import ImagePinner, get_image_digest, read_resolved_image
from dradar_operator.controller.errors import TaskWithdrawnError, TerminalError
from dradar_operator.controller.sandbox.client import JobResult, Sandbox
from dradar_operator.controller.secrets import read_secret
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient
from dradar_operator.protocol.mounts import TOOLS_DIR


class TaskEnvironment:
    """Runs jobs in a task container, with the task's working directory, variables and users."""

    def __init__(
        self,
        namespace: str,
        campaign_evidence: EvidenceStore,
        sandbox: Sandbox,
        kube: KubeClient,
        plan: ExecutionPlan,
        image: ResolvedImage,
        proxy_env: Mapping[str, str],
    ) -> None:
        self.image = image
        self.workdir = plan.container.workdir or image.workdir
        self.root_sandbox = sandbox.with_defaults("/", {})
        """Runs the operator's own jobs as root, without the task's variables."""
        self._namespace = namespace
        self._campaign_evidence = campaign_evidence
        self._sandbox = sandbox
        self._kube = kube
        self._container = plan.container
        self._env = {**proxy_env, **plan.container.env}

    def as_user(self, user: str | None, env: Mapping[str, str] | None = None) -> Sandbox:
        """Return a sandbox whose jobs run as `user` with `env` added. None selects the image's user."""
        image, variables = self.image, {**self._env, **(env or {})}
        prefix = []
        if user is None and image.uid:
            prefix = shell.build_script_argv("become", f"{image.uid}:{image.gid}", variables.get("HOME", image.home))
        elif user not in (None, ROOT_USER, "root"):
            prefix = shell.build_script_argv("become", user, variables.get("HOME", ""))
        return self._sandbox.with_defaults(self.workdir, variables, prefix)

    async def upload_archive(
        self, job_name: str, upload: FileUpload, failure_reason: str = Reason.TASK_SETUP_FAILED
    ) -> None:
        """Copy the archive to the Pod and extract it. Raise TerminalError if the extraction fails."""
        part_numbers = itertools.count()
        async for chunk in stream_blob(self._campaign_evidence, upload.blob):
            await self._sandbox.put_file(f"parts/{job_name}/{next(part_numbers):06}", chunk)
        argv = shell.build_script_argv(
            "unpack",
            f"{TOOLS_DIR}/parts/{job_name}",
            self._expand_workdir(upload.destination),
            "-xz" if upload.blob.path.endswith(".gz") else "-x",
            "writable" if upload.writable else "",
            *upload.cleared_directories,
        )
        await self.root_sandbox.run_checked(job_name, argv, failure_reason)

    async def run_step(self, step: CommandStep) -> JobResult:
        """Run `step`. Raise TerminalError if it fails and has a `failure_reason`."""
        sandbox, argv = self.as_user(step.user), list(map(self._expand_workdir, step.argv))
        result = await sandbox.run_job(
            step.name, argv, stdin=await self._read_secrets(step), timeout=step.timeout_seconds
        )
        if step.failure_reason and not result.ok:
            raise TerminalError(step.failure_reason, await sandbox.describe_failure(step.name, result))
        return result

    async def wait_until_healthy(self) -> None:
        """Run the container's healthcheck, if it has one. Raise TerminalError if it does not pass."""
        if (check := self._container.healthcheck) is None:
            return
        options = (
            math.ceil(check.timeout_sec),
            check.interval_sec,
            math.ceil(check.start_period_sec),
            check.start_interval_sec,
            check.retries,
        )
        step = CommandStep(
            name="healthcheck",
            argv=shell.build_script_argv("healthcheck", *map(str, options), *shell.build_command_argv(check.command)),
            timeout_seconds=self._container.start_timeout_sec,
            failure_reason=Reason.HEALTHCHECK_FAILED,
        )
        await self.run_step(step)

    async def _read_secrets(self, step: CommandStep) -> bytes:
        """Return the step's Secrets as JSON, and register their values for redaction."""
        namespace = self._namespace
        secrets = {name: await read_secret(self._kube, namespace, name, "the credentials") for name in step.secrets}
        values = [value for data in secrets.values() for value in data.values() if len(value) >= MIN_CREDENTIAL_LENGTH]
        if values:
            await self._sandbox.add_redactions(values)
        return json.dumps(secrets).encode()

    def _expand_workdir(self, argument: str) -> str:
        return self.workdir if argument == WORKDIR_PLACEHOLDER else argument


async def inspect_image(
    scope: TaskScope,
    evidence: EvidenceStore,
    pod_manager: PodManager,
    sandbox: Sandbox,
    plan: ExecutionPlan,
    pinner: ImagePinner,
) -> ResolvedImage:
    """Return the campaign's record of the Pod's image, pinning it if this is the first Pod.

    Withdraw the task if the Pod runs a different digest or does not run as root. The replacement task is built from
    the record, which corrects both.
    """
    environment, image = scope.task.spec.environment, plan.container.image
    await sandbox.install_busybox()
    argv = shell.build_script_argv("enter", plan.container.workdir or "")
    stdout = await sandbox.run_checked("enter", argv, Reason.TASK_SETUP_FAILED)
    uid, gid, home, workdir = stdout.removesuffix("\n").split("\n", 3)
    is_resolved = "@" in environment.image or plan.uses_builtin_image
    reference = environment.image if is_resolved else await pod_manager.get_image_id()
    observed = ResolvedImage(reference=reference, uid=int(uid), gid=int(gid), home=home, workdir=workdir)
    if plan.uses_builtin_image:
        return observed
    # With an overridden UID, `observed` does not show the image's own user and must not be stored.
    if environment.uid is None:
        pinned = await pinner.pin_image(evidence, image, observed)
    elif stored := await read_resolved_image(evidence, image):
        pinned = stored
    else:
        message = f"The record of image {image} is not in the evidence store. Check whether its volume was replaced."
        raise TerminalError(Reason.EVIDENCE_MISSING, message)
    expected_digest, actual_digest = get_image_digest(pinned.reference), get_image_digest(reference)
    if actual_digest != expected_digest:
        raise TaskWithdrawnError(
            f"{image} is pinned to {expected_digest}, but resolved to {actual_digest}. The task is replaced."
        )
    if observed.uid:
        raise TaskWithdrawnError(
            f"{image} starts as UID {observed.uid}. The task is replaced by one that starts as root."
        )
    return pinned
