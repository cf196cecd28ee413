"""The interactive commands, for a new user whose only permission is the role `edit` in one namespace."""

import json
from dataclasses import replace

import pytest

from fakes.state import GITHUB_ID, SCORING_KEY
from testbed.installation import MODEL_KEY
from testbed.namespace_client import NamespaceClient
from tests.e2e.terminal import PseudoTerminal


@pytest.fixture
def editor(user, installation, tmp_path):
    user.run_kubectl("delete", "secrets", "--all")
    kubeconfig = installation.create_editor_kubeconfig(user.namespace, tmp_path)
    return NamespaceClient(replace(user.cluster, kubeconfig=kubeconfig), user.namespace)


@pytest.mark.default_tenant
def test_edit_role_user_logs_in_runs_and_debugs_halted_task(editor, dradar, tmp_path):
    def open_terminal(*args):
        env = editor.cluster.env | {"CODEX_HOME": str(tmp_path)}
        return PseudoTerminal(["kubectl", "dradar", "-n", editor.namespace, *args], env)

    def run_piped(*args, check=True):
        return editor.run_kubectl("dradar", *args, check=check).stdout

    with open_terminal("login") as login:
        login.expect_text("GitHub ID: ", GITHUB_ID)
        login.expect_text("scoring key (hidden): ", SCORING_KEY)
        login.expect_text("API key (hidden): ", MODEL_KEY)
        assert (login.wait_for_exit(), SCORING_KEY in login.text, MODEL_KEY in login.text) == (0, False, False)

    checks = json.loads(run_piped("doctor", "-o", "json", check=False))["checks"]
    assert {check["name"]: check["result"] for check in checks if check["result"] != "ok"} == {
        "room": "unknown",
        "provider key": "warning",
    }, checks
    assert editor.list_objects("dradarevals") == []
    assert json.loads(run_piped("options", "-o", "json"))["dradar"]["libraries"]["science"]["open"]

    dradar.update_settings(hold=True, recommend=["science-unreadable"])
    with open_terminal("run", "--name", "r", "--watch") as run:
        run.expect_text("Harness [codex]: ", "codex-toolkit")
        run.expect_text("Library [deepswe]: ", "science")
        run.expect_text("lets DRadar choose): ", "")
        run.expect_text("of your quota): ", "1")
        run.expect_text("Concurrent agents [1]: ", "")
        run.expect_text("Running")
        with open_terminal("logs", "r-1", "-f") as logs:
            logs.expect_text("$ /bin/bash -lc")
            assert "The agent has run for" in run_piped("why", "r-1")
            assert json.loads(run_piped("logs", "r-1", "--tail", "1"))["type"] != "thread.started"
            dradar.release_agents()
            logs.expect_text("The turn is complete.")
        assert (run.wait_for_exit(), "━━━" in run.text) == (1, True)

    assert all(text in run_piped("why", "r-1") for text in ("(CaptureFailed)", "kubectl dradar shell r-1"))
    with open_terminal("shell", "r-1") as shell:
        shell.expect_text("# ", "ls results; exit 3")
        assert (shell.wait_for_exit(), "value.txt" in shell.text) == (3, True)
    completions = editor.cluster.run_kubectl("__complete", "dradar", "logs", "-n", editor.namespace, "r").stdout
    assert completions.split() == ["r-1", ":4"]
