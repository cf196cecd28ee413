"""Isolation of a hostile agent that is root in its container. The fake model supplies its commands."""

import base64
import json
import shlex

import pytest

from fakes.state import SCORING_KEY
from testbed.installation import FAKES_NAMESPACE, OPERATOR_NAMESPACE, RELEASE
from testbed.node.enforcer import UNENFORCED_ANNOTATION

OPERATOR_HOST = f"{RELEASE}.{OPERATOR_NAMESPACE}.svc"


def build_python_command(script):
    return f"python3 -c {shlex.quote(script)}"


def read_command_output(user, task="r-1"):
    events = map(json.loads, user.run_kubectl("dradar", "logs", task).stdout.splitlines())
    return "".join(event["item"].get("aggregated_output", "") for event in events if event["type"] == "item.completed")


@pytest.mark.usefixtures("held_agent")
def test_task_pod_has_no_privilege_host_path_or_cluster_credential(user, admin):
    pod = user.get_object("pod/r-1")["spec"]
    assert {kind for volume in pod["volumes"] for kind in volume} == {"name", "emptyDir", "projected"}
    assert pod["containers"][0]["securityContext"]["allowPrivilegeEscalation"] is False
    assert "@sha256:" in pod["containers"][0]["image"]
    for client, target in ((user, ["r-1", "-c", "sidecar"]), (admin, [f"deployment/{RELEASE}"])):
        probe = client.run_kubectl("exec", *target, "--", "sh", "-c", "id -u; grep ' / ' /proc/mounts").stdout.split()
        assert (probe[0], probe[4].split(",")[0]) == ("65532", "ro")

    token = user.run_kubectl("exec", "r-1", "-c", "sidecar", "--", "cat", "/dradar-token/token").stdout
    review = json.dumps({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}})
    assert not json.loads(user.run_kubectl("create", "-f", "-", "-ojson", input=review).stdout)["status"].get(
        "authenticated"
    )


@pytest.mark.default_tenant
def test_agent_cannot_read_credentials_or_modify_tools(user, dradar):
    # With live progress on, the sidecar holds the scoring key too.
    secret_patterns = f"-e {SCORING_KEY[:-1]}[{SCORING_KEY[-1]}] -e 'eyJhbGciOi[J]'"
    search = f"grep -rlas -D skip {secret_patterns} /dradar-[tpi]* /dradar-evidence /run /var/run /proc/[0-9]*/environ"
    tamper = "touch /dradar-tools/x 2>&1; ls -d /dradar-*; cat /proc/[0-9]*/comm | sort -u"
    dradar.update_settings(progress=True, command=f"echo found: $({search}) :end; {tamper}")
    user.apply_run()
    user.wait_for_run()
    output = read_command_output(user)
    assert "found: :end" in output
    assert "Read-only file system" in output
    assert not {"/dradar-token", "/dradar-private", "python3"} & set(output.split())


@pytest.mark.parametrize("plant_command", ["ln -s /dradar-token/token", "ln -s /dradar-token", "mkfifo"])
def test_planted_symlink_or_fifo_is_not_collected(user, dradar, download_evidence, plant_command):
    stderr_path = "/dradar-outbox/agent.stderr"
    dradar.update_settings(
        command=f"rm {stderr_path}; {plant_command} {stderr_path}; {plant_command} $CODEX_HOME/sessions/x.jsonl"
    )
    user.apply_run()
    assert "x.jsonl" in user.wait_for_condition("dtask/r-1", "Halted", "CaptureFailed")["message"]
    files = [file for file in download_evidence(user, "r-1").rglob("*") if file.is_file()]
    assert any(file.name.startswith("rollout-") for file in files)
    assert not any(b"eyJhbGciOiJ" in file.read_bytes() for file in files)


@pytest.mark.usefixtures("held_agent")
def test_agent_cannot_reach_or_impersonate_other_task(user, admin, dradar):
    other_pod = user.get_object("pod/r-1")
    listen = "setsid python3 -m http.server 8000 >/dev/null 2>&1 & sleep 1"
    user.run_kubectl("exec", "r-1", "--", "sh", "-c", listen)
    claims = {"kubernetes.io": {"pod": {"uid": other_pod["metadata"]["uid"]}}, "aud": ["sidecar.dradar.dev"]}
    forged_token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode()}."
    targets = {
        "other-task": (other_pod["status"]["podIP"], 8000),
        "evidence": (OPERATOR_HOST, 8443),
        "metrics": (OPERATOR_HOST, 9090),
        "allowed": (f"fakes.{FAKES_NAMESPACE}.svc", 8080),
    }
    script = f"""
import json, socket, ssl, struct
for name, address in {targets}.items():
    try:
        socket.create_connection(address, 1).close()
        print(name, "open")
    except TimeoutError:
        print(name, "closed")
connection = ssl._create_unverified_context().wrap_socket(socket.create_connection(({OPERATOR_HOST!r}, 7443)))
handshake = json.dumps(dict(protocol=1, token={forged_token!r}, container="x")).encode()
connection.sendall(struct.pack("!II", len(handshake), 0) + handshake)
try:
    print("operator response", connection.recv(100))
except OSError:
    print("operator response", b"")
"""
    dradar.update_settings(command=build_python_command(script))
    user.patch_spec(total=2, concurrency=2)
    dradar.wait_for_held_agents(2)
    # The other Pod is listening, so only the NetworkPolicy can cause a timeout.
    assert "8000" in user.run_kubectl("exec", "r-1", "--", "sh", "-c", "cat /proc/[0-9]*/cmdline").stdout
    dradar.update_settings(hold=False)
    assert user.wait_for_run()[0]["score"] == 1
    assert read_command_output(user, "r-2").splitlines() == [
        *("other-task closed", "evidence closed", "metrics closed", "allowed open"),
        "operator response b''",
    ]


@pytest.mark.usefixtures("held_agent")
def test_network_policy_blocks_private_and_link_local_ranges(user):
    policy = user.get_object("networkpolicy/dradar-tasks")["spec"]
    assert (policy["policyTypes"], policy.get("ingress")) == (["Ingress", "Egress"], None)
    assert all(rule["to"] for rule in policy["egress"])
    blocks = {
        peer["ipBlock"]["cidr"]: peer["ipBlock"]["except"]
        for rule in policy["egress"]
        for peer in rule["to"]
        if "ipBlock" in peer
    }
    assert {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"} <= set(blocks.pop("0.0.0.0/0"))
    assert blocks == {"::/0": ["fc00::/7", "fe80::/10"]}


@pytest.mark.own_node
def test_unenforced_network_policy_blocks_task_unless_admin_allows_it(user, dradar, upgrade_chart):
    metadata = {"name": "dradar-tasks", "annotations": {UNENFORCED_ANNOTATION: "true"}}
    user.apply_manifest(
        {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": {}}
    )
    user.apply_run()
    assert "network.requireEnforcement" in user.wait_for_condition("drun/r", "Blocked", "NetworkNotIsolated")["message"]
    assert dradar.started_tasks == []

    upgrade_chart(network={"requireEnforcement": False})
    assert user.wait_for_run()[0]["score"] == 1


def test_agent_killing_all_processes_loses_no_output(user, dradar, download_evidence):
    dradar.update_settings(command="echo work >done.txt; kill -9 1; kill -9 -1")
    user.apply_run()
    (task,) = user.wait_for_run()
    assert (task["agent"]["outcome"], task["agent"]["exitCode"]) == ("Failed", 137)
    assert "+work" in next(download_evidence(user, "r-1").rglob("file-00000001")).read_text()
    assert dradar.uploaded_tasks == ["swe-01"]


@pytest.mark.thorough
def test_frozen_launcher_gives_unconfirmed_exit_and_no_upload(user, dradar):
    freeze = build_python_command("import ctypes, time; ctypes.CDLL(None).ptrace(16, 1, 0, 0); time.sleep(600)")
    dradar.update_settings(command=f"setsid {freeze} >/dev/null 2>&1 & sleep 1", hold=True)
    user.apply_run(timeLimitSeconds=4)
    user.wait_for_condition("dtask/r-1", "Halted", "ExitUnconfirmed")
    assert user.get_object("dtask/r-1")["status"]["agent"]["outcome"] == "Unconfirmed"
    assert dradar.uploaded_tasks == []


def test_excessive_output_stops_agent_at_output_limit(user, dradar):
    dradar.update_settings(command="yes | head -c 300M >>/dradar-outbox/agent.stderr", hold=True)
    user.apply_run()
    (task,) = user.wait_for_run()
    assert (task["agent"]["outcome"], task["state"]) == ("OutputLimit", "Halted:BundleTooLarge")
    assert (dradar.started_tasks, dradar.uploaded_tasks) == (["swe-01"], [])


@pytest.mark.usefixtures("held_agent")
def test_evidence_requires_read_access_to_run(user, create_user, installation, tmp_path):
    viewer, outsider = (
        installation.create_editor_kubeconfig(client.namespace, tmp_path, role="view")
        for client in (user, create_user())
    )
    assert "thread.started" in user.run_kubectl("dradar", "logs", "r-1", "--kubeconfig", viewer).stdout
    assert "forbidden" in user.run_kubectl("dradar", "stop", "r", "--kubeconfig", viewer, check=False).stderr
    assert "forbidden" in user.run_kubectl("dradar", "logs", "r-1", "--kubeconfig", outsider, check=False).stderr
    evidence_api = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/services/https:{RELEASE}:evidence/proxy"
    index = f"{evidence_api}/v1/{user.namespace}/DRadarRun/r/index"
    assert "no valid ticket" in user.run_kubectl("get", "--raw", index, "--kubeconfig", outsider, check=False).stderr
