"""The simulated campaigns that produced the golden files."""

import json
import re

from dradar_operator.controller.sandbox.connections import SidecarConnection
from tests.support.simulation.trial_node import HELPFUL_GUIDANCE, WRONG_ANSWER, AttemptScenario
from tests.support.simulation.trial_simulation import SEPARATE_VERIFIER_TOML


def start_run(simulation):
    simulation.start_campaign(total=2, library="tb4")


def start_eval(simulation):
    simulation.add_tasks("shared")
    simulation.add_tasks("separate", toml=SEPARATE_VERIFIER_TOML)
    simulation.node.scenarios["solve/shared/*"] = [
        AttemptScenario(failure=(503, "overloaded")),
        AttemptScenario(answer=WRONG_ANSWER),
    ]
    simulation.start_campaign(concurrency=1, repeats=2, requestBudget=10)


def start_evolution(simulation):
    simulation.add_tasks("a", "b", "c")
    simulation.node.proposals = {"1/1": HELPFUL_GUIDANCE}
    simulation.start_evolution(split={"pool": 2, "heldOut": 1}, coreset={"size": 1}, judgeOrder="candidate-first")


def start_fetch(simulation):
    source = {"url": "https://git.example/tasks.git", "commit": "AB" * 20, "path": "set/", "secret": "model"}
    simulation.start_campaign(tasks={"git": source})


def start_digest_lookup(simulation):
    simulation.add_tasks("a")
    simulation.add_tasks("b", files={"task.toml": 'environment.docker_image = "team/other:1"'})
    simulation.start_campaign()


def start_proxy_check(simulation):
    metadata = f'metadata = {{base_commit_hash = "{"ab" * 20}", repository_url = "https://git.example/project"}}'
    simulation.add_tasks("a", toml=metadata, files={"environment/seed.txt": "seed"})
    simulation.node.command_results["isolate"] = (0, "")
    indexes = [{"url": "https://index.example/simple", "format": "pypi"}]
    simulation.start_evolution(egress={"mode": "dependencies", "indexes": indexes})


def start_eval_with_unprivileged_agent(simulation):
    simulation.add_tasks("a", toml="agent.user = 1000")
    simulation.node.command_results["clear-forgeries"] = (0, "")
    simulation.start_campaign()


def start_failing_capture_with_progress(simulation):
    simulation.dradar.update_settings(progress=True)
    simulation.node.command_results["capture-1"] = (1, "")
    simulation.start_campaign(library="tb4")


def record_sidecar_requests(monkeypatch):
    """Return a list that receives each request that the operator sends to a sidecar."""
    requests, send_request = [], SidecarConnection.call

    async def record_request(connection, request, payload=b""):
        requests.append(json.loads(json.dumps(request)))
        return await send_request(connection, request, payload)

    monkeypatch.setattr(SidecarConnection, send_request.__name__, record_request)
    return requests


def summarize_requests(requests):
    """Map each operation, with its job or note name, to the keys of its requests."""
    summary = {}
    for request in requests:
        keys = summary.setdefault(f"{request['op']} {request.get('name', '')}".strip(), {})
        keys |= dict.fromkeys(request)
        for parent in ("job", "config", "value"):
            keys |= dict.fromkeys(f"{parent}.{key}" for key in request.get(parent) or ())
    return summary


def list_evidence_paths(campaign_directory):
    """List the files, with `ID` in place of each digest or random identifier."""
    paths = (str(path.relative_to(campaign_directory)) for path in campaign_directory.rglob("*") if path.is_file())
    return {re.sub(r"[0-9a-f]{8,}|(?<=^tasks/run-)\d+", "ID", path) for path in paths}
