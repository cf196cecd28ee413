"""Validation and documentation of the CRDs, which the API server provides without the operator."""

import json

import pytest


@pytest.mark.parametrize(
    ("spec", "expected_error"),
    [
        ({"effort": "high"}, "effort requires model"),
        ({"total": 0}, "spec.total in body should be greater than or equal to 1"),
        ({"budgets": {"uploadAttempts": 4}}, "uploadAttempts in body should be less than or equal to 3"),
        ({"inputs": {"claimName": "c", "path": "../x"}}, "path must be relative to the volume"),
        ({"concurency": 2}, 'unknown field "spec.concurency"'),
        ({"name": "n" * 57}, "metadata.name must have at most 56 characters"),
        ({"pod": {"priorityClassName": "system-node-critical"}}, "must not start with system-"),
        ({"pod": {"serviceAccountName": "admin"}}, 'unknown field "spec.pod.serviceAccountName"'),
        ({"pod": {"volumes": [{"hostPath": {"path": "/"}}]}}, 'unknown field "spec.pod.volumes"'),
        ({"pod": {"securityContext": {"privileged": True}}}, 'unknown field "spec.pod.securityContext"'),
        ({"modelSecret": "../other/secret"}, "spec.modelSecret in body should match"),
    ],
)
def test_invalid_spec_is_rejected_on_apply(admin, spec, expected_error):
    assert expected_error in admin.apply_run(suspend=True, check=False, **spec).stderr


@pytest.mark.parametrize("field", ["library", "harness"])
def test_library_and_harness_are_immutable(user, field):
    user.apply_run(suspend=True)
    assert f"{field} cannot change" in user.apply_run(suspend=True, check=False, **{field: "other"}).stderr


def test_explain_describes_field(admin):
    assert "Lowering it does not stop running agents" in " ".join(
        admin.run_kubectl("explain", "dradarrun.spec.concurrency").stdout.split()
    )


@pytest.mark.usefixtures("held_agent")
def test_task_spec_and_start_gate_are_immutable(user):
    def patch_task(change, *flags):
        return user.run_kubectl("patch", "dtask/r-1", "--type=merge", "-p", json.dumps(change), *flags, check=False)

    assert "spec cannot change" in patch_task({"spec": {"model": "other"}}).stderr
    for gate in (None, {"podUid": "other"}):
        assert (
            "cannot change once they are set" in patch_task({"status": {"gate": gate}}, "--subresource=status").stderr
        )
