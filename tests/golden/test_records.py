"""Resources and evidence records load without loss."""

import json

import pytest

from dradar_operator.api.credentials import ModelLogin
from dradar_operator.api.http.discovery import CheckResult, OperatorInfo, RadarOptions
from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.records.campaign_plan import CampaignPlan
from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.records.resolved_image import ResolvedImage
from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.api.v1alpha1.harness import DRadarHarness, HarnessSpec
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.campaigns.run.delivery.metadata import MetadataInputs
from dradar_operator.campaigns.run.pod.progress import ReportNote, SendNote
from dradar_operator.campaigns.run.service.client import RadarResponse
from dradar_operator.campaigns.trial.gateway_client import UsageReport
from dradar_operator.campaigns.trial.relay_client import PhaseTraffic
from dradar_operator.controller.sandbox.client import JobResult, OutboxSnapshot
from tests.golden.files import SNAPSHOTS, assert_contains, assert_round_trip, extract_evidence, read_json

RESOURCE_TYPES = {
    "DRadarRun": DRadarRun,
    "DRadarEval": DRadarEval,
    "DRadarEvolution": DRadarEvolution,
    "DRadarTask": DRadarTask,
    "DRadarHarness": DRadarHarness,
}
# The keys are file names in data/populated/.
RECORD_TYPES = RESOURCE_TYPES | {
    "evidence-execution-plan": ExecutionPlan,
    "evidence-campaign-plan": CampaignPlan,
    "evidence-image": ResolvedImage,
    "evidence-results": CampaignResults,
    "evidence-upload-facts": MetadataInputs,
    "evidence-response": RadarResponse,
    "http-about": OperatorInfo,
    "http-offer": RadarOptions,
    "http-check": CheckResult,
    "http-task-row": TaskRow,
    "sidecar-job": JobResult,
    "sidecar-snapshot": OutboxSnapshot,
    "sidecar-meter": UsageReport,
    "sidecar-traffic": PhaseTraffic,
    "note-login": ModelLogin,
    "note-progress": ReportNote,
    "note-progress-sent": SendNote,
}
EVIDENCE_TYPES = {
    "plan-*.json": CampaignPlan,
    "results.json": CampaignResults,
    "options.json": RadarResponse,
    "recommendations/*.json": RadarResponse,
    "tasks/*/jobs.json": dict[str, JobResult],
    "tasks/*/traffic.json": dict[str, PhaseTraffic],
    "tasks/*/order-*.json": ExecutionPlan,
    "tasks/*/terms-*/harness.json": HarnessSpec,
    "tasks/*/upload/facts.json": MetadataInputs,
    "tasks/*/*/reply-*.json": RadarResponse,
}


def assert_resource_round_trip(stored):
    stored["metadata"].pop("managedFields", None)  # owned by the API server, never parsed
    assert_contains(RESOURCE_TYPES[stored["kind"]].model_validate(stored).to_json(), stored)


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_resources_round_trip(snapshot):
    resources = read_json(f"resources/{snapshot}.json")
    assert len({resource["kind"] for resource in resources}) == 3
    for resource in resources:
        assert_resource_round_trip(resource)


@pytest.mark.parametrize("name", RECORD_TYPES)
def test_record_with_every_field_set_round_trips(name):
    for stored in read_json(f"populated/{name}.json"):
        assert_round_trip(RECORD_TYPES[name], stored)


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_evidence_records_round_trip(snapshot, tmp_path):
    directory = extract_evidence(snapshot, tmp_path)
    records = [(model, path) for pattern, model in EVIDENCE_TYPES.items() for path in directory.glob(pattern)]
    assert records
    for model, path in records:
        assert_round_trip(model, json.loads(path.read_bytes()))
    for path in directory.glob("tasks/*/task.json"):
        assert_resource_round_trip(json.loads(path.read_bytes()))
    for path in directory.glob("images/*.json"):
        stored = json.loads(path.read_bytes())
        del stored["image"]  # written for human readers, never parsed
        assert_round_trip(ResolvedImage, stored)
