"""Runs examples/eval.yaml with three real agent CLIs."""

from fakes.sample_tasks import write_demo_tasks
from testbed.demo.environment import DemoEnvironment
from testbed.paths import ROOT

EXTRA_IMAGES = ("toolbox", "claude-code", "pi")
EVAL_NAME = "shootout"
REPORT_FILE = ROOT / "demo-report.html"


def run_demo(environment: DemoEnvironment) -> bool:
    publish_image, tasks_directory = environment.installation.publish_image, environment.temporary_directory / "tasks"
    write_demo_tasks(tasks_directory, publish_image("fake-task", "full"), publish_image("fake-task-bare", "plain"))
    environment.delete_campaign(f"dradareval/{EVAL_NAME}")
    manifest = environment.write_example_manifest("eval.yaml", repeats=1)
    succeeded = (
        environment.run_kubectl("dradar", "eval", tasks_directory, "-f", manifest)
        and environment.run_kubectl("dradar", "status", EVAL_NAME, "--watch")
        and environment.run_kubectl("dradar", "report", EVAL_NAME)
        and environment.run_kubectl("dradar", "report", EVAL_NAME, "-o", "html", output_file=REPORT_FILE)
    )
    print("\nThe model is a scripted fake. It fails one task on purpose, with every harness.")
    return succeeded
