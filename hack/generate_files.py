"""Generates the CRDs and docs/reference/api.md from the API models and the chart's values."""

import argparse
import sys
from pathlib import Path

import yaml

from dradar_operator.api.v1alpha1.crd import build_crd
from dradar_operator.api.v1alpha1.kinds import RESOURCE_KINDS
from reference_page import render_reference_page

ROOT = Path(__file__).resolve().parent.parent
CRD_DIRECTORIES = (Path("crds"), Path("charts/dradar-operator/crds"))
REFERENCE_PATH = Path("docs/reference/api.md")
_VALUES_PATH = ROOT / "charts/dradar-operator/values.yaml"
_CRD_HEADER = "# Generated from operator/dradar_operator/api by hack/generate. Do not edit.\n"


def render_files() -> dict[Path, str]:
    """Return the content of every generated file, by its path in the repository."""
    files = {REFERENCE_PATH: render_reference_page(_VALUES_PATH)}
    for resource in RESOURCE_KINDS:
        content = _CRD_HEADER + yaml.safe_dump(build_crd(resource), sort_keys=False, width=120)
        files |= {directory / f"{resource.plural}.yaml": content for directory in CRD_DIRECTORIES}
    return files


def find_stale_files(root: Path, expected: dict[Path, str]) -> list[Path]:
    """Return the generated files under `root` that are missing, differ from `expected`, or are not in it."""
    paths = [root / REFERENCE_PATH, *(path for directory in CRD_DIRECTORIES for path in (root / directory).iterdir())]
    actual = {path.relative_to(root): path.read_text() for path in paths if path.exists()}
    return sorted(path for path in actual.keys() | expected.keys() if actual.get(path) != expected.get(path))


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    arguments = parser.parse_args()
    files = render_files()
    if not arguments.check:
        for path, content in files.items():
            (ROOT / path).write_text(content)
    if stale_paths := find_stale_files(ROOT, files):
        sys.exit(f"generated files are out of date; run hack/generate: {', '.join(map(str, stale_paths))}")


if __name__ == "__main__":
    main()
