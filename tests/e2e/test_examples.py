"""The API server accepts the manifests in examples/ and in the docs."""

import re

import yaml

from testbed.paths import ROOT


def read_manifests():
    """Return every file of examples/, and each code block of the docs that is a complete manifest."""
    texts = [file.read_text() for file in sorted(ROOT.glob("examples/**/*.yaml"))]
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))):
        blocks = re.findall(r"(?ms)^```ya?ml\n(.*?)^```", page.read_text())
        texts += [block for block in blocks if re.search(r"(?m)^apiVersion:", block)]
    return texts


def test_api_server_accepts_every_example(admin):
    stream = "\n---\n".join(read_manifests())
    applied = admin.run_kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", input=stream).stdout
    assert applied.count("(server dry run)") == len(list(filter(None, yaml.safe_load_all(stream)))) > 0
