"""Real agent CLIs through the gateway, against the fake provider."""

import pytest

from fakes.sample_tasks import CHECK_CONDITION, SOLVE_COMMAND, build_reward_script
from testbed.eval_client import MODEL, PRICES
from testbed.installation import OPERATOR_PODS
from testbed.process import ToolingError, wait_until

HARNESSES = ("codex", "claude-code", "opencode", "pi")
CUSTOM_CLI = """\
#!/bin/sh
send_request() {
  wget -qO- --header "Authorization: Bearer $KEY" --header "Content-Type: application/json" \\
    --post-data "{\\"model\\": \\"$1\\", \\"messages\\": [{\\"role\\": \\"user\\", \\"content\\": \\"$2\\"}]}" \\
    "$GATEWAY/v1/chat/completions"
}
[ "$1" != --version ] || exec echo 1.2.3
send_request "$1" "$(cat)" && echo 42 > answer
"""


def test_gateway_meters_each_harness_and_hides_api_key(eval_client):
    # Large files are skipped: searching them takes so long that Codex may send an extra request to keep waiting.
    search = "find /dradar-agent -type f -size -8192k | xargs grep -a sk-fake /proc/*/environ"
    eval_client.add_task(
        "offline-on-busybox",
        environment='network_mode = "no-network"',
        top_level='artifacts = ["/app/seen"]',
        solve=f"env > seen; {search} >> seen; [ -e /tests ] || {SOLVE_COMMAND}",
        test=build_reward_script(
            f'{CHECK_CONDITION} && [ "$PATH" = /bin ] && ! grep -q {eval_client.provider_key} seen'
        ),
    )
    eval_client.add_task("endless", prompt=f"[[run {SOLVE_COMMAND}]] [[loop]]")
    eval_client.start_eval(*HARNESSES, "nop", requestBudget=3)
    trials = eval_client.wait_for_trials()

    assert {key for key, trial in trials.items() if trial["verdict"] != "Pass"} == {
        ("endless", "nop"),
        ("offline-on-busybox", "nop"),
    }
    records = {key: trial["attempts"][0]["record"] for key, trial in trials.items() if key[1] != "nop"}
    for harness in HARNESSES:
        assert records["offline-on-busybox", harness]["usage"]["requests"] == 2
        endless = records["endless", harness]["usage"]
        assert (endless["requests"], endless["overBudget"]) == (3, 1), harness
    provider_requests = eval_client.provider_requests
    assert len(provider_requests) == 5 * len(HARNESSES)
    assert len({request["api"] for request in provider_requests}) == 3
    for field, provider_field in (
        ("inputTokens", "input"),
        ("cacheReadTokens", "cache_read"),
        ("outputTokens", "output"),
    ):
        assert sum(record["usage"][field] for record in records.values()) == sum(
            request["usage"][provider_field] for request in provider_requests
        )
    tokens = {
        kind: sum(request["usage"][kind] for request in provider_requests) for kind in provider_requests[0]["usage"]
    }
    uncached = tokens["input"] - tokens["cache_read"] - tokens["cache_write"]
    amounts = zip(
        PRICES.values(), (uncached, tokens["cache_read"], tokens["cache_write"], tokens["output"]), strict=True
    )
    spent_usd = eval_client.user.get_object("deval/e")["status"]["spentUsd"]
    assert spent_usd == pytest.approx(sum(price * count for price, count in amounts) / 1e6)
    evidence_files = [
        path for path in eval_client.download_evidence().rglob("*") if path.is_file() and "pack-" not in path.name
    ]
    assert [path for path in evidence_files if eval_client.provider_key.encode() in path.read_bytes()] == []


@pytest.fixture
def custom_harness(eval_client, git_host, tmp_path):
    """A user-defined harness whose source is a Git commit."""
    (tmp_path / "harness").mkdir()
    (tmp_path / "harness/cli").write_text(CUSTOM_CLI)
    spec = {
        "cli": "custom",
        "source": git_host.push_directory(tmp_path / "harness"),
        "install": "cp /dradar-agent/source/cli /dradar-agent/cli && chmod +x /dradar-agent/cli",
        "executable": "/dradar-agent/cli",
        "args": ["{model}"],
        "gateway": {"env": {"GATEWAY": "{gateway}", "KEY": "{key}"}},
    }
    eval_client.user.apply_resource("DRadarHarness", "custom", spec)
    return "custom"


def test_eval_from_git_sources_stops_at_spending_cap(eval_client, git_host, custom_harness):
    user = eval_client.user
    for name in ("a", "b"):
        eval_client.add_task(f"set/{name}")
    spec = {"harnesses": [custom_harness], "models": [MODEL | {"prices": None}], "spendingCapUsd": 0.001}
    spec["tasks"] = {"git": git_host.push_directory(eval_client.tasks_directory) | {"path": "set"}}
    user.apply_resource("DRadarEval", "e", spec)
    user.wait_for_condition("deval/e", "Blocked", "PricesMissing")
    assert user.list_objects("dradartasks") == []

    user.patch_spec("deval/e", models=[MODEL])
    assert user.run_kubectl("dradar", "status", "e", "--watch", check=False).returncode == 1
    user.wait_for_condition("deval/e", "Blocked", "SpendingCap")
    assert len(eval_client.provider_requests) == 1
    with pytest.raises(ToolingError, match="egress cannot change"):
        user.patch_spec("deval/e", egress={"mode": "open"})

    user.patch_spec("deval/e", spendingCapUsd=1)
    trials = eval_client.wait_for_trials()
    assert [(trial["verdict"], trial["attempts"][0]["cliVersion"]) for trial in trials.values()] == [
        ("Pass", "1.2.3")
    ] * 2
    assert len(eval_client.provider_requests) == 2


@pytest.mark.exclusive
def test_evicted_trial_is_retried_and_operator_restart_repeats_no_request(eval_client, custom_harness, admin, dradar):
    for name in ("evicted", "undisturbed"):
        eval_client.add_task(name, prompt="[[hold]]")
    eval_client.start_eval(custom_harness, requestBudget=2)
    wait_until(lambda: sum(request["held"] for request in eval_client.provider_requests) == 2, "both agents")
    evicted_task = next(
        task for task in eval_client.user.list_objects("dradartasks") if task["spec"]["title"] == "evicted"
    )
    eval_client.user.run_kubectl("delete", "pod", evicted_task["metadata"]["name"], "--wait=false")
    wait_until(lambda: len(eval_client.provider_requests) == 3, "the second attempt")
    admin.run_kubectl("delete", "pod", OPERATOR_PODS, "--grace-period=1")
    dradar.release_provider_requests(eval_client.provider_key)

    trials = eval_client.wait_for_trials()
    outcomes = {task: [attempt["reason"] for attempt in trial["attempts"]] for (task, _), trial in trials.items()}
    assert outcomes == {"evicted": ["Evicted", "Passed"], "undisturbed": ["Passed"]}
    assert len(eval_client.provider_requests) == 3
