"""A simulated cluster for DRadarEval and DRadarEvolution."""

import asyncio
import contextlib
import hashlib
import io
from collections import Counter
from fnmatch import fnmatchcase
from unittest.mock import AsyncMock, patch

from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.campaigns.workflow.retry_policy import MAX_ATTEMPTS
from dradar_operator.controller.campaign.reference import build_campaign_ref
from dradar_operator.controller.task import policies
from dradar_operator.evidence import layout
from dradar_operator.formats import tar
from tests.support.harbor_task_builders import write_task
from tests.support.simulation.simulation import CAMPAIGN_NAME, NAMESPACE, Simulation
from tests.support.simulation.trial_node import CORRECT_ANSWER, TOKENS_PER_REQUEST, WRONG_ANSWER, FakeTrialNode

ONE_DOLLAR_PER_REQUEST = dict.fromkeys(("input", "cacheRead", "cacheWrite", "output"), 1_000_000 / TOKENS_PER_REQUEST)
MODEL = {"name": "model", "baseUrl": "https://provider.invalid/v1", "secret": "model", "prices": ONE_DOLLAR_PER_REQUEST}
SEPARATE_VERIFIER_TOML = 'artifacts = ["/app/answer"]\nverifier.environment_mode = "separate"'
_STATES_THAT_NEED_USER = ("Blocked:PricesMissing", "Blocked:SpendingCap")
SMALLEST_EVOLUTION = {
    "split": {"pool": 1, "heldOut": 0},
    "coreset": {"size": 1, "method": "random"},
    "rollouts": 1,
    "candidates": 1,
    "concurrency": 4,
}


class TrialSimulation(Simulation):
    """Applies evaluations and evolutions whose tasks are uploaded from a local directory."""

    def __init__(self, directory):
        super().__init__(directory, FakeTrialNode)
        self._source_directory = directory / "source"

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls):
        with patch.object(policies, "resolve_service_address", AsyncMock(return_value="192.0.2.1")):
            async with super().open() as simulation:
                yield simulation

    @staticmethod
    def instrument_handlers(_handlers, _interceptor):
        """Workflow handlers send no HTTP requests, so there is nothing to intercept."""

    def add_tasks(self, *names, toml="", files=None):
        for name in names:
            default_files = {"instruction.md": f"Mend the {name}.\n", "tests/expected": f"hidden {CORRECT_ANSWER}"}
            write_task(
                self._source_directory / name,
                toml,
                default_files | {"solution/solve.sh": "# hidden solution\n"} | (files or {}),
            )

    def start_campaign(self, **spec):
        self._apply_with_tasks(DRadarEval, {"harnesses": ["codex"], "models": [MODEL]} | spec)

    def start_evolution(self, **spec):
        self.node.default_answer = WRONG_ANSWER
        self._apply_with_tasks(DRadarEvolution, {"harness": "codex", "model": MODEL} | SMALLEST_EVOLUTION | spec)

    async def wait_for_results(self):
        """Wait for the campaign to complete, and return its stored results."""
        await asyncio.sleep(1)
        await self.wait_until(lambda: self._stored_status.get("state") == "Complete")
        return CampaignResults.model_validate_json(
            (self.get_evidence_directory(self.campaign) / layout.RESULTS_FILE).read_bytes()
        )

    async def get_results(self):
        """Return the results that the operator currently serves."""
        handler = self.operators[-1].operator.handlers[self.campaign.get_kind()]
        return CampaignResults.model_validate_json(await handler.get_results(self.campaign))

    async def wait_until_running(self, count):
        await self.wait_until(lambda: self._stored_status.get("running", 0) >= count)
        await asyncio.sleep(1)

    def get_agent_starts(self, key_pattern="*"):
        return [start for start in self.node.trial_agent_starts if fnmatchcase(start.key, key_pattern)]

    def get_containers(self, key_pattern):
        containers = (pod.container for pod in self.node.pods.values())
        return [container for container in containers if fnmatchcase(container.call["key"], key_pattern)]

    def assert_no_duplicate_attempts(self):
        """Assert at most one agent per task, one task per attempt, and no attempt after a valid one."""
        assert set(Counter(start.pod_name for start in self.node.agent_starts).values()) <= {1}
        latest_tasks = {body["metadata"]["uid"]: body for plural, body in self.api.history if plural == "dradartasks"}
        attempt_counts, completed_keys = Counter(), set()
        for task in latest_tasks.values():
            call, state = task["spec"]["call"], task.get("status", {}).get("state")
            if state != "Withdrawn":
                attempt_counts[call["key"]] += 1
                assert call["key"] not in completed_keys
                assert attempt_counts[call["key"]] == call["attempt"] <= MAX_ATTEMPTS
            if state == "Complete":
                completed_keys.add(call["key"])

    @property
    def _stored_status(self):
        return self.api.get_object(self.campaign_type.plural, NAMESPACE, CAMPAIGN_NAME).get("status", {})

    def is_idle(self):
        status = self.campaign.status
        needs_user = status.get_true_condition(ConditionType.HALTED) or status.state in _STATES_THAT_NEED_USER
        is_stopped = needs_user or status.state in ("Complete", "Suspended")
        return is_stopped and not (status.running or status.finishing)

    def _apply_with_tasks(self, campaign_type, spec):
        if not self._source_directory.exists():
            self.add_tasks("parser")
        tar.create_archive({path.name: path for path in self._source_directory.iterdir()}, archive := io.BytesIO())
        digest = hashlib.sha256(archive.getvalue()).hexdigest()
        self.apply_campaign(campaign_type, {"tasks": {"upload": digest}} | spec)
        upload = (
            self.evidence_root
            / layout.get_campaign_path(NAMESPACE, build_campaign_ref(self.campaign))
            / layout.get_upload_path(digest)
        )
        upload.parent.mkdir(parents=True)
        upload.write_bytes(archive.getvalue())
        (self.evidence_root / layout.FORMAT_FILE).write_text(layout.FORMAT_VERSION)
