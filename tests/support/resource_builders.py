"""Builders of campaigns, tasks, settings and caches for the controller's unit tests."""

import itertools
import uuid
from datetime import UTC, datetime

from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.settings import OperatorSettings

NOW = datetime(2030, 1, 1, tzinfo=UTC)
IMAGE = f"registry.example/tasks/one@sha256:{'a' * 64}"
# Task statuses.
RUNNING = {"gate": {"podUid": "pod", "container": "container", "passedAt": NOW}}
EXITED = {**RUNNING, "agent": {"outcome": "Completed"}}

_resource_versions = itertools.count(1)


def allocate_resource_version():
    return str(next(_resource_versions))


def build_metadata(name, namespace="team", **fields):
    """Return metadata with a new UID and a higher resourceVersion than any before."""
    version = allocate_resource_version()
    return {"name": name, "namespace": namespace, "uid": str(uuid.uuid4()), "resourceVersion": version, **fields}


def build_run(name="run", namespace="team", **spec):
    spec = {"total": 100, "scoringSecret": "scoring", "modelSecret": "model", **spec}
    return DRadarRun.model_validate({"metadata": build_metadata(name, namespace), "spec": spec})


def build_task(campaign, number, status=None, state=None, **environment):
    """Return a task of `campaign`. `state` is a true condition's type and reason, such as "Halted:PodLost"."""
    spec = {
        "campaign": {"kind": campaign.get_kind(), "name": campaign.name, "uid": campaign.uid},
        "number": number,
        "executionId": "0" * 32,
        "title": "title",
        "model": "model",
        "effort": "high",
        "timeLimitSeconds": 7200,
        "environment": {"image": IMAGE, "uid": 0, "gid": 0, "home": "/root", "workdir": "/app", **environment},
    }
    metadata = build_metadata(campaign.get_task_name(number), campaign.namespace, uid=f"{campaign.uid}-{number}")
    task = DRadarTask.model_validate({"metadata": metadata, "spec": spec, "status": status or {}})
    if state:
        condition_type, reason = state.split(":")
        task.status.set_condition(ConditionType(condition_type), ConditionDetail(reason, ""), NOW)
    return task


def build_settings(**task_pods):
    return OperatorSettings.model_validate(
        {
            "namespace": "system",
            "service": "operator",
            "evidenceDir": "/evidence",
            "tlsDir": "/tls",
            "dradar": {"apiUrl": "https://api.example", "siteUrl": "https://site.example"},
            "taskPods": {"sidecarImage": "sidecar", **task_pods},
        }
    )


def build_caches():
    return ResourceCaches({DRadarRun: TaskPolicy()})
