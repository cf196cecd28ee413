"""The steps in a task's Pod, from preparation to a stored bundle. After a restart they replay from the journal."""

import asyncio
import itertools
from functools import partial

from dradar_operator.api.credentials import ModelLogin
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.campaigns.run.contract.radar_contract import AuthBinding
from dradar_operator.campaigns.run.pod import image_setup
from dradar_operator.campaigns.run.pod.capture import ResultCapture
from dradar_operator.campaigns.run.pod.execution_tool import ExecutionEvidence, run_execution_tool
from dradar_operator.campaigns.run.pod.image_inspection import ImageInspection, inspect_image
from dradar_operator.campaigns.run.pod.progress import ProgressReporter
from dradar_operator.campaigns.run.responses.helper_output import is_ready_for_model, parse_bindings_digest
from dradar_operator.campaigns.run.responses.recommendation import HelperDescriptor
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.service.assets import AssetLoader
from dradar_operator.campaigns.run.task_inputs import FrozenInputs, get_start_marker_path
from dradar_operator.campaigns.run.task_state import require_run
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.sandbox.agent import AgentResult, AgentRunner
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate


class RunExecutor:
    def __init__(
        self,
        *,
        scope: TaskScope,
        evidence: TaskEvidence,
        start_gate: StartGate,
        pod_manager: PodManager,
        sandbox: Sandbox,
        inputs: FrozenInputs,
        assets: AssetLoader,
        secrets: RunSecrets,
        progress: ProgressReporter,
        registry_mirrors: dict[str, str],
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._start_gate = start_gate
        self._pod_manager = pod_manager
        self._sandbox = sandbox
        self._inputs = inputs
        self._assets = assets
        self._secrets = secrets
        self._progress = progress
        self._registry_mirrors = registry_mirrors
        self._contract = inputs.contract
        self._recommendation = inputs.contract.recommendation
        self._agent_runner = AgentRunner(inputs.harness, scope.task.spec, sandbox, self._recommendation.workdir)

    async def run(self) -> None:
        scope, sandbox, recommendation = self._scope, self._sandbox, self._recommendation
        await sandbox.get_container_id()
        await scope.write_stage(Stage.PREPARING, self._progress.record_if_unsupported)
        # After the gate, skip the setup jobs that a Pod of an earlier release may not have journaled. A replay would
        # run them after the agent, and their failure would halt the task.
        is_before_gate = scope.status.gate is None
        if is_before_gate:
            await image_setup.run_preparation(sandbox, recommendation)
        await image_setup.check_dependencies(sandbox, recommendation)
        has_ca_helper = recommendation.ca_helper != recommendation.helper
        if has_ca_helper:
            await self._install_helper(recommendation.ca_helper)
        await self._progress.start_reporting(sandbox, await self._install_helper(recommendation.helper))
        await self._verify_helper("verify-tools", recommendation.helper)
        if is_before_gate:
            if has_ca_helper:
                await self._verify_helper("verify-ca-tools", recommendation.ca_helper)
            if recommendation.input_package:
                await image_setup.unpack_inputs(sandbox, recommendation, require_run(scope).spec.inputs)
            await image_setup.check_writable(sandbox, recommendation)
        execution_evidence = await self._record_execution_environment()
        await self._prepare_ca()
        binding = await self._log_in_and_pass_gate(await self._agent_runner.install())
        agent_result = await self._run_agent()
        capture = ResultCapture(scope, self._evidence, sandbox, self._inputs, binding, agent_result, execution_evidence)
        await capture.run()

    async def _install_helper(self, helper: HelperDescriptor) -> dict[str, bytes]:
        """Copy the helper to the Pod's read-only tools directory, and return its files by name."""
        files = await self._assets.load_helper(helper)
        await asyncio.gather(
            *(self._sandbox.put_file(f"{helper.directory_name}/{name}", content) for name, content in files.items())
        )
        return files

    async def _verify_helper(self, job_name: str, helper: HelperDescriptor) -> None:
        argv = self._contract.render_verify_tools(helper).argv
        await self._sandbox.run_checked(job_name, argv, Reason.HELPER_UNVERIFIED, cwd="/")

    async def _record_execution_environment(self) -> ExecutionEvidence | None:
        if (environment := self._contract.execution_environment) is None:
            return None
        sandbox, execution_id = self._sandbox, self._scope.task.spec.execution_id
        await self._install_helper(environment.tool)
        mapping = await self._assets.load_mapping(environment.mapping)
        inspection = await sandbox.memoize("image-inspection", ImageInspection, self._inspect_image)
        execution_evidence = await run_execution_tool(sandbox, self._contract, execution_id, mapping, inspection)
        await self._evidence.store_files(sandbox, [execution_evidence.file])
        return execution_evidence

    async def _inspect_image(self) -> ImageInspection:
        status = await self._pod_manager.wait_for_container_status()
        image = self._scope.task.spec.environment.image
        return await inspect_image(self._sandbox, image, status, self._registry_mirrors)

    async def _prepare_ca(self) -> None:
        sandbox, command = self._sandbox, self._contract.render_prepare_ca()
        result = await sandbox.run_job("prepare-ca", command.argv)
        _, snapshot = await sandbox.export_paths("preparation", [command.flag_values["output"]])
        await self._evidence.store_files(sandbox, snapshot.files)
        receipt = next((file for file in snapshot.files if file.path.endswith("/CA_PREFLIGHT.json")), None)
        if not (result.ok and receipt and is_ready_for_model(await sandbox.read_chunk(receipt.path, 0))):
            failure = await sandbox.describe_failure("prepare-ca", result)
            raise TerminalError(
                Reason.CA_PREFLIGHT_FAILED,
                f"DRadar's helper does not report the image as ready for a model. {failure} {image_setup.IMAGE_HINT}",
            )

    async def _log_in_and_pass_gate(self, cli_version: str) -> AuthBinding:
        """Bind the login and wait for a slot. If the Secret changes during the wait, repeat with the new login."""

        def set_cli_version(status: TaskStatus) -> None:
            status.cli_version = cli_version

        sandbox, login_spec = self._sandbox, self._inputs.login
        for login_number in itertools.count(1):
            # A replay skips each login that was superseded.
            if await sandbox.get_memoized(f"login-{login_number + 1}", ModelLogin):
                continue
            login = await sandbox.memoize(f"login-{login_number}", ModelLogin, self._read_login)
            await self._agent_runner.log_in(login_number, login, login_spec)
            command = self._contract.render_bind_auth(login_spec.path, login_number)
            stdout = await sandbox.run_checked(f"bind-auth-{login_number}", command.argv, Reason.BIND_AUTH_FAILED)
            binding = AuthBinding(command.flag_values["output"], parse_bindings_digest(stdout))
            await self._scope.write_stage(Stage.READY, set_cli_version)
            if await self._start_gate.acquire(sandbox, partial(self._is_login_current, login)):
                break
        return binding

    async def _read_login(self) -> ModelLogin:
        return await self._secrets.read_agent_login(require_run(self._scope), self._scope.task.spec.time_limit_seconds)

    async def _is_login_current(self, login: ModelLogin) -> bool:
        return (await self._read_login()).file == login.file

    async def _run_agent(self) -> AgentResult:
        scope, recommendation = self._scope, self._recommendation
        if scope.status.agent is None:
            marker_path = get_start_marker_path(recommendation.fingerprint)
            await self._evidence.campaign_directory.write(marker_path, f"{scope.task.name}\n".encode())
            # The next status write may be hours away, so a stale Blocked condition is cleared now.
            await scope.set_blocked(None)
        result = await self._agent_runner.run(recommendation.statement, in_git=recommendation.is_git_repository)
        result = await self._agent_runner.add_limit_reset(result)
        await scope.record_agent(result)
        return result
