"""Runs examples/run.yaml with real Codex."""

import json
import shutil

from testbed.demo.environment import NAMESPACE, DemoEnvironment
from testbed.fake_services import FakeServices
from testbed.paths import ROOT

RUN_NAME = "tonight"
EVIDENCE_DIRECTORY = ROOT / "demo-evidence"


def run_demo(environment: DemoEnvironment) -> bool:
    cluster = environment.installation.cluster
    environment.delete_campaign(f"dradarrun/{RUN_NAME}")
    fakes = FakeServices(cluster)
    fakes.reset_state()
    # By default the server repeats one task until it is graded, so the run would have only one agent at a time.
    fakes.update_settings(selection="rotation")
    environment.run_kubectl("apply", "-f", "examples/run.yaml")
    environment.run_kubectl("dradar", "status", RUN_NAME, "--watch")
    shutil.rmtree(EVIDENCE_DIRECTORY, ignore_errors=True)
    is_verified = environment.run_kubectl("dradar", "evidence", RUN_NAME, "--to", EVIDENCE_DIRECTORY.name)

    report = json.loads(
        cluster.run_kubectl("dradar", "status", RUN_NAME, "--namespace", NAMESPACE, "--output", "json").stdout
    )
    print("\nGrades from the fake DRadar server. The scripted model fails one task on purpose.")
    print("The warning about the skill document is expected: the fake server has its own text.")
    for task in report["tasks"]:
        name, score = task["metadata"]["name"], task["status"].get("score")
        grade = "not graded" if score is None else f"grade {score:g}"
        print(f"  {name}  {task['spec']['title']}  {grade}  {EVIDENCE_DIRECTORY.name}/tasks/{name}/", flush=True)
    return is_verified and bool(report["run"]["status"]["scored"] == report["run"]["spec"]["total"])
