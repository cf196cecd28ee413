"""The duration of a small evolution round with real Codex. The fake model responds at once, so it is all overhead."""

import time

from fakes import projects
from testbed.bench.context import MODEL_FLAGS, NAMESPACE, BenchmarkContext, Metrics
from testbed.installation import get_provider_key
from testbed.namespace_client import get_true_condition
from testbed.process import ToolingError

POOL_SIZE = 4
HELD_OUT_SIZE = 2
CORESET_SIZE = 2
ROLLOUT_COUNT = 2
SLOT_COUNT = 4


def measure_evolution_round(context: BenchmarkContext) -> Metrics:
    tasks_directory = context.allocate_path()
    task_image = context.installation.publish_image("fake-project")
    projects.write_harbor_tasks(tasks_directory, task_image, POOL_SIZE + HELD_OUT_SIZE)
    # The key's suffix selects the fake provider's scenario.
    context.user.set_secret("evolution-provider", {"key": f"{get_provider_key(NAMESPACE)}-mixed"})
    flags = (
        "--name=v",
        "--harness=codex",
        *MODEL_FLAGS,
        "--secret=evolution-provider",
        f"--concurrency={SLOT_COUNT}",
        f"--pool={POOL_SIZE}",
        f"--held-out={HELD_OUT_SIZE}",
        f"--coreset-size={CORESET_SIZE}",
        f"--rollouts={ROLLOUT_COUNT}",
    )
    with context.clean_up_campaigns():
        start = time.monotonic()
        metrics = {"cli_evolve_s": context.time_command("evolve", tasks_directory, *flags, "--yes")}
        context.wait_for_completion("dradarevolution/v")
        seconds, evolution = time.monotonic() - start, context.namespace_admin.get_object("dradarevolution/v")
        if get_true_condition(evolution, "Complete")["reason"] != "GuidanceChanged":
            raise ToolingError(f"expected reason GuidanceChanged, got status {evolution['status']}")
        metrics["cli_guidance_export_s"] = context.time_command(
            "guidance", "export", "v", "--to", context.allocate_path()
        )
    return metrics | {"evolution_s": seconds, "evolution_pods": evolution["status"]["created"]}
