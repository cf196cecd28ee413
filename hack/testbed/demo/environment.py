"""The namespace, the temporary directory and the kubectl commands that the demos share."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from testbed.installation import PROVIDER_URL, Installation
from testbed.paths import ROOT
from testbed.process import Argument, log_progress

NAMESPACE = "dradar-demo"
COMMAND_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class DemoEnvironment:
    installation: Installation
    temporary_directory: Path

    def run_kubectl(self, *arguments: Argument, output_file: Path | None = None) -> bool:
        """Echo and run kubectl, with its output on the terminal or in `output_file`. Return whether it succeeded."""
        redirection = f" > {output_file.name}" if output_file else ""
        log_progress(f"\n$ kubectl {' '.join(map(str, arguments))}{redirection}")
        command, env = ["kubectl", *arguments, "--namespace", NAMESPACE], self.installation.cluster.env
        stdout = subprocess.PIPE if output_file else None
        result = subprocess.run(command, cwd=ROOT, env=env, timeout=COMMAND_TIMEOUT_SECONDS, stdout=stdout)
        if output_file:
            output_file.write_bytes(result.stdout)
        return result.returncode == 0

    def delete_campaign(self, campaign: str) -> None:
        arguments = ("--namespace", NAMESPACE, "--ignore-not-found", "--cascade=foreground")
        self.installation.cluster.run_kubectl("delete", campaign, *arguments)

    def write_example_manifest(self, name: str, **spec_overrides: object) -> Path:
        """Copy `examples/<name>` with `spec_overrides` and the fake provider's URL, and return the copy's path."""
        manifest = yaml.safe_load((ROOT / "examples" / name).read_bytes())
        spec = manifest["spec"] = manifest["spec"] | spec_overrides
        for model in spec.get("models") or [spec["model"]]:
            model["baseUrl"] = PROVIDER_URL
        (file := self.temporary_directory / name).write_text(yaml.safe_dump(manifest))
        return file
