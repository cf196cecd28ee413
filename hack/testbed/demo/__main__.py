"""Demonstrates one kind of campaign on a real cluster, with real agent CLIs. DRadar and the model are fakes."""

import argparse
import sys
import tempfile
from pathlib import Path

from testbed import add_cluster_arguments, open_cluster
from testbed.demo import evaluation, evolution, run
from testbed.demo.environment import NAMESPACE, DemoEnvironment
from testbed.entrypoint import exit_on_error
from testbed.installation import open_installation
from testbed.process import log_progress

DEMOS = {
    "run": (run.run_demo, ()),
    "eval": (evaluation.run_demo, evaluation.EXTRA_IMAGES),
    "evolve": (evolution.run_demo, evolution.EXTRA_IMAGES),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/demo", description=__doc__)
    parser.add_argument("demo", nargs="?", choices=DEMOS, default="run", help="default: run")
    add_cluster_arguments(parser)
    arguments = parser.parse_args()
    run_demo, extra_images = DEMOS[arguments.demo]
    with (
        exit_on_error(),
        open_cluster(arguments.kubeconfig, arguments.registry, arguments.keep) as cluster,
        open_installation(cluster, extras=extra_images, keep=arguments.keep) as installation,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        installation.create_user_namespace(NAMESPACE)
        succeeded = run_demo(DemoEnvironment(installation, Path(temporary_directory)))
        if arguments.keep:
            log_progress(f"\n{cluster.format_access_instructions()}\nThe campaign is in namespace {NAMESPACE}.")
    if not succeeded:
        sys.exit("error: the campaign did not have the expected outcome")


if __name__ == "__main__":
    main()
