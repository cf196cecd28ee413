"""Access to a running cluster, independent of its provider."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

from testbed.images import LocalImage
from testbed.paths import ROOT, TOOLS_DIRECTORY
from testbed.process import Argument, run
from testbed.registry import ImageRegistry

_TOOL_SEARCH_PATH = os.pathsep.join((str(TOOLS_DIRECTORY / "bin"), str(ROOT / ".venv/bin")))


@dataclass(frozen=True)
class KubernetesCluster:
    kubeconfig: Path
    registry: ImageRegistry
    is_disposable: bool = True
    """True for a local cluster that the test bed created, and False for an external cluster."""

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that point kubectl, helm and the project's commands at this cluster."""
        # HELM_KUBECONTEXT and related variables would override the kubeconfig.
        env = {name: value for name, value in os.environ.items() if not name.startswith("HELM_KUBE")}
        path = os.pathsep.join((_TOOL_SEARCH_PATH, *os.get_exec_path()))
        return {**env, "KUBECONFIG": str(self.kubeconfig), "PATH": path}

    def run_kubectl(self, *args: Argument, input: str | None = None, check: bool = True) -> CompletedProcess[str]:  # noqa: A002
        return run("kubectl", *args, input=input, check=check, env=self.env)

    def run_helm(self, *args: Argument, input: str | None = None, check: bool = True) -> CompletedProcess[str]:  # noqa: A002
        return run("helm", *args, input=input, check=check, env=self.env)

    def publish_image(self, image: LocalImage) -> str:
        """Push `image` to the cluster's registry, and return the reference for Pods: `host/name@sha256:...`."""
        return self.registry.publish_image(image)

    def format_shell_exports(self) -> str:
        """Return the shell command that sets `KUBECONFIG` and `PATH` as `env` does."""
        return f'export KUBECONFIG={shlex.quote(str(self.kubeconfig))} PATH={shlex.quote(_TOOL_SEARCH_PATH)}:"$PATH"'

    def format_access_instructions(self) -> str:
        text = f"To access the cluster:\n  {self.format_shell_exports()}"
        return f"{text}\nTo delete it:\n  hack/cluster down" if self.is_disposable else text
