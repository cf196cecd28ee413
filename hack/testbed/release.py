"""An earlier release, built from its commit, and the upgrade from it to the working tree."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

from testbed import images
from testbed.installation import CHART, OPERATOR_NAMESPACE, RELEASE, Installation
from testbed.paths import ROOT
from testbed.process import run

# The images that contain the project's code.
_IMAGE_NAMES = ("operator", "sidecar", "toolbox")


def install_release(installation: Installation, commit: str, work_directory: Path) -> Installation:
    """Replace `installation` with the chart, CRDs and images of `commit`, and return the new installation."""
    cluster, source_directory = installation.cluster, _export_commit(commit, work_directory)
    references = {
        name: cluster.publish_image(images.build_image(name, context=source_directory)) for name in _IMAGE_NAMES
    }
    released = replace(
        installation, values={**installation.values, "images": installation.values["images"] | references}
    )
    cluster.run_helm("uninstall", RELEASE, "--namespace", OPERATOR_NAMESPACE, "--wait")
    released.apply_crds(source_directory)
    released.install_chart(source_directory / "charts/dradar-operator")
    return released


def upgrade_to_working_tree(installation: Installation) -> None:
    """Run the documented upgrade commands. The images are named by digest, so they are the only new values."""
    installation.apply_crds()
    options = ("--reset-then-reuse-values", "--set-json", f"images={json.dumps(installation.values['images'])}")
    installation.cluster.run_helm("upgrade", RELEASE, CHART, "--namespace", OPERATOR_NAMESPACE, *options)
    installation.wait_for_operator()


def _export_commit(commit: str, work_directory: Path) -> Path:
    archive_path, source_directory = work_directory / "source.tar", work_directory / "source"
    run("git", "-C", ROOT, "archive", "--output", archive_path, commit)
    with tarfile.open(archive_path) as archive:
        archive.extractall(source_directory, filter="data")
    return source_directory
