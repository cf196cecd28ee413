"""The audit that hack/chaos applies to its runs."""

import pytest

from testbed.audit import audit_runs

HALTED_STATUS = {
    "agent": {"outcome": "Unconfirmed"},
    "conditions": [{"type": "Halted", "status": "True", "reason": "PodLost"}],
}
AGENT_START = {"login": "r", "task": "t"}


@pytest.mark.parametrize(
    ("status", "agent_starts", "pods", "expected_counts"),
    [
        (HALTED_STATUS, [AGENT_START], [], (0, 0, 0)),
        (HALTED_STATUS, [AGENT_START, AGENT_START], [], (1, 0, 0)),
        ({}, [AGENT_START], [], (0, 1, 0)),
        (HALTED_STATUS, [AGENT_START, {"login": "r", "task": "unrecorded"}], [], (0, 1, 0)),
        (HALTED_STATUS, [AGENT_START], [{}], (0, 0, 1)),
    ],
)
def test_audit_counts_duplicate_starts_unrecorded_losses_and_orphaned_pods(
    tmp_path, status, agent_starts, pods, expected_counts
):
    (tmp_path / "r/tasks/r-1").mkdir(parents=True)
    (tmp_path / "r/tasks/r-1/task.json").touch()
    task = {"metadata": {"name": "r-1"}, "spec": {"campaign": {"name": "r"}, "title": "t", "executionId": "e"}}
    fake_state = {"agents": agent_starts, "submissions": [], "violations": []}
    report = audit_runs([{**task, "status": status}], pods, fake_state, tmp_path, get_model_key=str)
    assert (report.duplicate_start_count, report.unrecorded_loss_count, report.orphaned_pod_count) == expected_counts
    assert report.is_clean == (expected_counts == (0, 0, 0))
