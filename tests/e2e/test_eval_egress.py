"""Egress policies, enforced by NetworkPolicy and Squid. The fakes' namespace represents the internet."""

import pytest

from fakes.manifests import HTTP_PORT, SERVICE_NAME
from fakes.sample_tasks import SOLVE_COMMAND, build_reward_script
from testbed.installation import FAKES_NAMESPACE

HOST = f"{SERVICE_NAME}.{FAKES_NAMESPACE}.svc"
FETCH_COMMAND = f"timeout 5 wget -qO /dev/null http://{HOST}:{HTTP_PORT}/control/ready"


@pytest.fixture
def direct_connection_command(git_host):
    return f"echo 'GET / HTTP/1.0' | nc -w 2 {git_host.address} 80"


def get_traffic(trial):
    return trial["attempts"][-1]["record"]["traffic"]


def test_each_phase_reaches_only_hosts_its_task_allows(eval_client, direct_connection_command):
    offline, listed = 'network_mode = "no-network"', f'network_mode = "allowlist"\nallowed_hosts = ["{HOST}"]'
    eval_client.add_task("open", solve=f"{FETCH_COMMAND} && {direct_connection_command} && {SOLVE_COMMAND}")
    eval_client.add_task(
        "none",
        environment=offline,
        solve=f"{FETCH_COMMAND} || {direct_connection_command} || nslookup {HOST} || {SOLVE_COMMAND}",
    )
    eval_client.add_task(
        "listed",
        environment=listed,
        solve=f"{FETCH_COMMAND} && ! wget -q http://answers.example/ "
        f"&& ! {direct_connection_command} && {SOLVE_COMMAND}",
    )
    eval_client.add_task(
        "verifier-only",
        tables=f"[agent]\n{offline}",
        solve=f"{FETCH_COMMAND} || {SOLVE_COMMAND}",
        test=build_reward_script(f"[ -e answer ] && {FETCH_COMMAND}"),
    )
    eval_client.add_task("verifier-refused", tables=f"[verifier]\n{offline}", test=build_reward_script(FETCH_COMMAND))
    eval_client.start_eval("oracle", concurrency=5)
    trials = {task: trial for (task, _), trial in eval_client.wait_for_trials().items()}

    assert {task for task, trial in trials.items() if trial["verdict"] != "Pass"} == {"verifier-refused"}
    assert get_traffic(trials["listed"])["agent"]["refused"] == ["answers.example/"]
    assert get_traffic(trials["verifier-only"]) == {"agent": {"refused": [f"{HOST}/control/ready"], "reached": []}}
    assert HOST in trials["verifier-refused"]["attempts"][0]["message"]
    assert HOST in eval_client.user.run_kubectl("dradar", "report", "e", "-o", "markdown").stdout


def test_audit_mode_reports_sufficient_allow_list(eval_client):
    eval_client.add_task(
        "downloads", environment='network_mode = "no-network"', test=build_reward_script(FETCH_COMMAND)
    )
    eval_client.start_eval("oracle", name="audit", egress={"audit": True})
    eval_client.start_eval("oracle", name="listed", egress={"mode": "allow-list", "allowedHosts": [HOST]})

    assert [eval_client.wait_for_trials(name)["downloads", "oracle"]["verdict"] for name in ("audit", "listed")] == [
        "Pass"
    ] * 2
    report = eval_client.user.run_kubectl("dradar", "report", "audit").stdout
    assert HOST in report.partition("allowedHosts")[2]
    assert "egress" in eval_client.user.run_kubectl("dradar", "report", "audit", "listed").stdout
