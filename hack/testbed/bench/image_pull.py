"""A slot's idle time before a task whose 2 GB image is not on the node, with and without prefetch."""

from fakes.sample_tasks import SOLVE_COMMAND
from testbed import images
from testbed.bench.context import BenchmarkContext, Metrics, get_agent_interval
from testbed.process import ToolingError

# The time that prefetch has for the pull. A real agent runs for several minutes or more.
FIRST_AGENT_SECONDS = 45


def measure_pull_gaps(context: BenchmarkContext) -> Metrics:
    return {
        "pull_gap_s": _measure_gap(context, FIRST_AGENT_SECONDS),
        "pull_gap_without_prefetch_s": _measure_gap(context, 0, prefetch=0),
    }


def _measure_gap(context: BenchmarkContext, first_agent_seconds: int, **spec: int) -> float:
    """Return the seconds between the first agent's end and the start of the agent with the large image."""
    large_image = images.build_image("fake-task-large", fresh=True)
    reference = context.cluster.publish_image(large_image)
    large_image.engine.remove_images([large_image.id])
    with context.open_eval_client() as eval_client:
        eval_client.add_task("first", solve=f"sleep {first_agent_seconds}; {SOLVE_COMMAND}")
        eval_client.add_task("second", reference)
        eval_client.start_eval("oracle", name="e", check=True, models=[], concurrency=1, **spec)
        context.wait_for_completion()
        context.require_passed_count(2)
        first_task, second_task = (context.namespace_admin.get_object(f"dtask/e-{number}") for number in (1, 2))
    (_, first_end), (second_start, _) = get_agent_interval(first_task), get_agent_interval(second_task)
    if "second" not in second_task["spec"]["title"] or second_start < first_end:
        raise ToolingError("the task with the large image did not run last")
    return second_start - first_end
