"""Runs a reduced examples/evolution.yaml twice with real Codex: with one helpful candidate, and with none."""

from fakes import projects
from testbed.demo.environment import NAMESPACE, DemoEnvironment
from testbed.installation import get_provider_key
from testbed.namespace_client import NamespaceClient, get_true_condition

EXTRA_IMAGES = ("toolbox", "embedder")
POOL_SIZE = 3
HELD_OUT_SIZE = 3


def run_demo(environment: DemoEnvironment) -> bool:
    user = NamespaceClient(environment.installation.cluster, NAMESPACE)
    tasks_directory = environment.temporary_directory / "tasks"
    task_image = environment.installation.publish_image("fake-project")
    projects.write_harbor_tasks(tasks_directory, task_image, POOL_SIZE + HELD_OUT_SIZE)
    spec_overrides_by_scenario = {
        "mixed": {"split": {"pool": POOL_SIZE, "heldOut": HELD_OUT_SIZE}, "coreset": {"size": 2}, "rollouts": 2},
        "harmful": {
            "split": {"pool": 1, "heldOut": 0},
            "coreset": {"tasks": ["bug-003"]},
            "rollouts": 1,
            "candidates": 2,
        },
    }
    completion_reasons = []
    for name, spec_overrides in spec_overrides_by_scenario.items():
        environment.delete_campaign(f"dradarevolution/{name}")
        # The key's suffix selects the fake provider's scenario.
        user.set_secret("my-provider", {"key": f"{get_provider_key(NAMESPACE)}-{name}"})
        manifest = environment.write_example_manifest(
            "evolution.yaml", tasks={}, egress={}, concurrency=4, **spec_overrides
        )
        if not (
            environment.run_kubectl("dradar", "evolve", tasks_directory, "-f", manifest, "--name", name)
            and environment.run_kubectl("dradar", "status", name, "--watch")
            and environment.run_kubectl("dradar", "report", name)
        ):
            return False
        completion_reasons.append(get_true_condition(user.get_object(f"dradarevolution/{name}"), "Complete")["reason"])
    print("\nThe model is a scripted fake. This demonstrates the workflow, not a gain with a real model.")
    return completion_reasons == ["GuidanceChanged", "GuidanceKept"]
