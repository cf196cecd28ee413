"""Writes tasks, starts evaluations and evolutions against the fake provider, and reads their results."""

import json
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

from fakes.sample_tasks import write_sample_task
from testbed.fake_services import FakeServices
from testbed.installation import PROVIDER_URL, get_provider_key
from testbed.namespace_client import Json, NamespaceClient

PRICES = {"input": 3, "cacheRead": 0.3, "cacheWrite": 3, "output": 15}
MODEL = {"name": "scripted", "baseUrl": PROVIDER_URL, "secret": "my-provider", "prices": PRICES}


@dataclass(frozen=True)
class EvalClient:
    user: NamespaceClient
    tasks_directory: Path
    image: str

    @property
    def provider_key(self) -> str:
        return get_provider_key(self.user.namespace)

    @property
    def provider_requests(self) -> list[Json]:
        """The requests that the provider received. The record does not depend on the operator."""
        return FakeServices(self.user.cluster).get_provider_requests(self.provider_key)

    def add_task(self, name: str, image: str | None = None, **task_fields: str) -> None:
        write_sample_task(self.tasks_directory / name, image or self.image, **task_fields)

    def start_eval(self, *harnesses: str, name: str = "e", check: bool = True, **spec: object) -> CompletedProcess[str]:
        defaults = {"harnesses": harnesses, "models": [MODEL], "concurrency": 4}
        manifest_file = self.tasks_directory.with_suffix(".json")
        manifest_file.write_text(
            json.dumps({"kind": "DRadarEval", "metadata": {"name": name}, "spec": defaults | spec})
        )
        return self.user.run_kubectl("dradar", "eval", self.tasks_directory, "-f", manifest_file, check=check)

    def start_evolution(self, name: str = "e", **spec: object) -> None:
        """Apply a DRadarEvolution. `spec` must include the source of the tasks."""
        defaults = {"harness": "codex", "model": MODEL, "concurrency": 4}
        self.user.apply_resource("DRadarEvolution", name, defaults | spec)

    def wait_for_trials(self, name: str = "e") -> dict[tuple[str, str], Json]:
        """Wait until the campaign ends, and return its last trial for each task and arm."""
        self.user.run_kubectl("dradar", "status", name, "--watch", check=False)
        return {(trial["task"], trial["arm"]): trial for trial in self.get_results(name)["trials"]}

    def get_results(self, name: str = "e") -> Json:
        results: Json = json.loads((self.download_evidence(name) / "results.json").read_bytes())
        return results

    def download_evidence(self, name: str = "e") -> Path:
        output_directory = self.tasks_directory.with_name(
            f"evidence-{len(list(self.tasks_directory.parent.iterdir()))}"
        )
        self.user.run_kubectl("dradar", "evidence", name, "--to", output_directory)
        return output_directory
