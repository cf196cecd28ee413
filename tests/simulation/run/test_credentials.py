"""Tests that credentials stay out of resources, logs and evidence, and of expiring logins."""

import asyncio
import json
import logging
import tarfile

import pytest

from fakes.state import SCORING_KEY
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.harness import API_KEY, CODEX_HOME, REFRESH_TOKEN, set_chatgpt_login
from tests.support.simulation.run_node import AgentScenario


def read_all_files(directory):
    contents = []
    for file in filter(lambda path: path.is_file(), directory.rglob("*")):
        contents.append(file.read_bytes())
        if file.name.startswith("bundle-"):
            with tarfile.open(file) as bundle:
                contents += [bundle.extractfile(member).read() for member in bundle]
    return b"\n".join(contents).decode(errors="replace")


@pytest.fixture(autouse=True)
def _capture_info_logs(caplog):
    caplog.set_level(logging.INFO)


def read_all_output(simulation, caplog):
    """Return every version of every object but Secrets, the log, and the evidence with its bundles unpacked."""
    objects = [body for plural, body in simulation.api.history if plural != "secrets"]
    return json.dumps(objects) + caplog.text + read_all_files(simulation.evidence_root)


async def test_credentials_appear_in_no_resource_log_or_evidence(simulation, caplog):
    simulation.dradar.update_settings(progress=True)
    access_token = set_chatgpt_login(simulation, 86_400)
    task = await simulation.run_campaign()
    assert task.status.score == 1
    output = read_all_output(simulation, caplog)
    assert [secret for secret in (access_token, REFRESH_TOKEN, SCORING_KEY) if secret in output] == []


async def test_scoring_key_in_error_response_is_redacted(simulation, caplog):
    simulation.fail_route("upload", status=422, body={"error": {"message": f"bad request from {SCORING_KEY}"}})
    assert "bad request from ***" in get_stop_condition(await simulation.run_campaign()).message
    assert SCORING_KEY not in read_all_output(simulation, caplog)


async def test_identity_rejection_reports_only_error_code(simulation):
    simulation.fail_route(
        "upload", status=403, body={"error": {"code": "banned", "message": "someone@example.invalid"}}
    )
    message = get_stop_condition(await simulation.run_campaign()).message
    assert "403 banned" in message
    assert "someone@example.invalid" not in message


@pytest.mark.parametrize("agent", [AgentScenario(answer=API_KEY), AgentScenario(events=[{"text": API_KEY}])])
async def test_credential_in_agent_output_is_redacted_and_prevents_upload(simulation, caplog, agent):
    simulation.node.agent = agent
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("CredentialInOutput", 0)
    assert API_KEY not in read_all_output(simulation, caplog)


async def test_answer_resembling_credential_is_not_redacted(simulation):
    simulation.dradar.update_settings(recommend=["tb-nested"])
    assert (await simulation.run_campaign(library="tb4")).status.score == 1


async def test_task_container_receives_neither_scoring_key_nor_refresh_token(simulation):
    simulation.dradar.update_settings(progress=True)
    access_token = set_chatgpt_login(simulation, 86_400)
    await simulation.run_campaign()
    root = simulation.node.pods["run-1"].container.root
    content = "".join(read_all_files(directory) for directory in root.iterdir() if directory.name != "dradar-private")
    assert [secret for secret in (access_token, REFRESH_TOKEN, SCORING_KEY) if secret in content] == [access_token]
    assert f"{CODEX_HOME}/auth.json" in next(job.argv for job in simulation.node.jobs if job.name == "bind-auth-1")


async def test_expiring_login_blocks_run_until_updated(simulation):
    set_chatgpt_login(simulation, 7200)
    await simulation.run_campaign()
    assert (simulation.campaign.status.state, simulation.tasks) == ("Blocked:LoginExpiring", [])
    set_chatgpt_login(simulation, 86_400)
    await simulation.wait_until(lambda: simulation.campaign.status.scored)


@pytest.mark.parametrize("api_variant", ["plain", "angle"])
async def test_expiring_login_blocks_queued_task_without_writes_until_rebound(simulation, api_variant):
    simulation.dradar.update_settings(api_variant=api_variant)
    simulation.node.agent = AgentScenario(seconds=3000)
    set_chatgpt_login(simulation, 9000)
    await simulation.run_campaign(total=2)
    assert (simulation.tasks[1].status.state, len(simulation.node.agent_starts)) == ("Blocked:LoginExpiring", 1)
    write_count = len(simulation.api.history)
    await asyncio.sleep(60)
    assert len(simulation.api.history) == write_count

    access_token = set_chatgpt_login(simulation, 86_400)
    await simulation.wait_until(lambda: simulation.campaign.status.scored == 2)
    assert access_token in simulation.node.pods["run-2"].container.resolve_path(f"{CODEX_HOME}/auth.json").read_text()
