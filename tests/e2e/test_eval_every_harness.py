"""Runs the real CLI of every built-in harness in a Pod."""

import pytest

from fakes.sample_tasks import SOLVE_COMMAND
from testbed import harbor
from testbed.eval_client import MODEL
from testbed.installation import CHART

pytestmark = pytest.mark.thorough

HARNESSES = sorted(file.stem for file in CHART.glob("harnesses/*.yaml"))


@pytest.mark.exclusive
def test_each_harness_solves_on_glibc_and_musl_and_stops_at_request_budget(
    eval_client, installation, images, upgrade_chart, tmp_path
):
    upgrade_chart(
        images={name: installation.publish_image(name) for name in ("dsh", "hermes", "kimi-code", "oh-my-pi")}
    )
    offline = 'network_mode = "no-network"\nworkdir = "/tmp"'
    eval_client.add_task("glibc", images.debian, environment=offline)
    eval_client.add_task("musl", images.unprivileged, environment=offline)
    eval_client.add_task("endless", prompt=f"[[run {SOLVE_COMMAND}]] [[loop]]", tables="[agent]\ntimeout_sec = 120")
    eval_client.start_eval(*HARNESSES, models=[MODEL | {"effort": "high"}], requestBudget=4, concurrency=3, prefetch=1)
    trials = eval_client.wait_for_trials()

    for (task, harness), trial in trials.items():
        last_attempt = trial["attempts"][-1]
        print(
            task,
            harness,
            last_attempt.get("cliVersion"),
            last_attempt.get("agent"),
            last_attempt["record"].get("usage"),
            last_attempt["message"],
        )
    assert {trial["verdict"] for trial in trials.values()} == {"Pass"}
    assert "TimedOut" not in {trials["endless", name]["attempts"][-1]["agent"]["outcome"] for name in HARNESSES}
    usages = [attempt["record"].get("usage", {}) for trial in trials.values() for attempt in trial["attempts"]]
    assert sum(usage.get("requests", 0) for usage in usages) == len(eval_client.provider_requests)

    eval_client.user.run_kubectl("dradar", "export", "e", "--to", tmp_path / "job")
    exported = harbor.load_job(tmp_path / "job")["trials"]
    assert len(exported) == len(trials)
    for trial in exported:
        assert trial["verifier_result"]["rewards"] == {"reward": 1}
        assert any(SOLVE_COMMAND in str(step["tool_calls"]) for step in trial["trajectory"]["steps"])
