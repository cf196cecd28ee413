"""Runs the fake helper's commands for one task in a temporary directory, to produce a valid upload for tests."""

import asyncio
import io
import json
import os
import random
import sys
import tarfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import aiohttp

from fakes import execution_tool, filesystem, schemas
from fakes.api_variants import API_VARIANTS, CALLS, PROGRESS_CALLS
from fakes.canonical import Json
from fakes.catalog import HARNESS
from fakes.libraries import build_pompeii_package
from fakes.service import LocalFakeServices

_COMMIT_COMMAND = "git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm answer"


@dataclass(frozen=True)
class PreparedUpload:
    metadata: Json
    bundle: Path
    content_type: str


class HelperCommandError(Exception):
    def __init__(self, exit_code: int | None, output: bytes) -> None:
        super().__init__(f"exit code {exit_code}: {output.decode()}")
        self.exit_code = exit_code
        self.error: Json = json.loads(output)["error"] if output.startswith(b"{") else {}


class HelperRunner:
    """`run_all_steps` returns an upload. A test can also run the steps separately, and change files between them."""

    def __init__(self, services: LocalFakeServices, directory: Path, library: str = "deepswe") -> None:
        self._services, self._library = services, library
        self.directory, self.root, self.helper_directory = directory, directory / "root", directory / "tools"
        self.credential_path = directory / "auth.json"
        self.environment = {"PATH": os.environ["PATH"]}
        self.placeholders: Json = {
            "TASK_ROOT": self.root,
            "AUTH_SOURCE": self.credential_path,
            "EXECUTION_ID": uuid.uuid4().hex,
            **{
                name: directory / name.lower()
                for name in ("CA_OUTPUT_DIR", "AUTH_BINDINGS", "CAPTURE_DIR", "BUNDLE_PATH")
            },
        }
        """The value of each placeholder in the default API variant's templates."""

    async def run_all_steps(self, padding_bytes: int = 0, **fields: object) -> PreparedUpload:
        await self.prepare_task()
        await self.solve_task()
        await self.run_template("capture")
        return await self.pack_bundle(padding_bytes, **fields)

    async def prepare_task(self) -> None:
        """Get a recommendation, unpack its helper, create the task's files and bind the credential."""
        path = API_VARIANTS[self._services.state.settings.api_variant].recommendation_path
        self.recommendation = json.loads(await self.download(f"{path}?harness={HARNESS}&library={self._library}"))
        self.task = self._services.state.settings.tasks[self.recommendation["task"]["task_id"]]
        self.project_directory = self.root / self.task.project_dir.lstrip("/")
        helper = self.recommendation["collect"]["helper"]
        extract_archive(await self.download(helper["url"]), self.helper_directory)
        filesystem.populate_root(self.root)
        if self._library == "pompeii":
            extract_archive(build_pompeii_package(), self.project_directory)
        self.credential_path.write_text("fake credential")
        self.placeholders |= {
            "MANIFEST_SHA256": helper["manifest_sha256"],
            "PROJECT_DIR": self.task.project_dir,
            "RECOMMENDATION_JSON": self.write_json("recommendation.json", self.recommendation),
        }
        self.placeholders["AUTH_BINDINGS_SHA256"] = (await self.run_template("bind_auth"))["sha256"]

    async def solve_task(self, commit: bool = True) -> None:
        command = (
            f"{self.task.command} && {_COMMIT_COMMAND}" if commit and self.task.contract["patch"] else self.task.command
        )
        await self._run_process("bash", "-c", command, cwd=self.project_directory)

    async def pack_bundle(self, padding_bytes: int = 0, **overrides: object) -> PreparedUpload:
        """Pack the bundle with a log of `padding_bytes`. `overrides` apply to the metadata and the run record."""
        settings = self._services.state.settings
        api_variant, fields = API_VARIANTS[settings.api_variant], self._build_metadata_fields() | overrides
        record = {name: fields[name] for name in schemas.MATCHING_FIELDS} | {
            "schema": schemas.RUN_RECORD_SCHEMA_ID,
            "collection": json.loads((self.placeholders["CAPTURE_DIR"] / "collection.json").read_bytes()),
        }
        events = self.directory / "events.jsonl"
        events.write_bytes(random.randbytes(padding_bytes))
        logs = {"events": events, "run_record": self.write_json("run.json", api_variant.nest_fields(record))}
        log_entries = [{"name": path.name, "role": role, "path": str(path)} for role, path in logs.items()]
        environment_fields = {}
        if "execution_environment" in self.recommendation:
            evidence = self.directory / "execution-environment.json"
            value = execution_tool.write_evidence(self.recommendation, str(fields["execution_id"]), {}, evidence)
            environment_fields["execution_environment"] = value
            log_entries.append({"name": execution_tool.EVIDENCE_NAME, "role": "other", "path": str(evidence)})

        fields |= await self.run_template("pack", LOG_FILES_JSON=self.write_json("log-files.json", log_entries))
        self.placeholders["BUNDLE_SHA256"] = fields["bundle_sha256"]
        metadata = api_variant.nest_fields({name: fields[name] for name in schemas.get_metadata_fields(settings)})
        return PreparedUpload(
            metadata | environment_fields, self.placeholders["BUNDLE_PATH"], str(fields["content_type"])
        )

    async def run_template(self, name: str, **values: object) -> Any:
        """Run the template `name` and return its output. Raise HelperCommandError for a non-zero exit code."""
        placeholders = self.placeholders | values
        return await self.run_helper(
            *(placeholders.get(argument, argument) for argument in (CALLS | PROGRESS_CALLS)[name].split())
        )

    async def run_helper(self, *arguments: object) -> Any:
        return json.loads(
            await self._run_process(sys.executable, "-S", self.helper_directory / "helper.py", *arguments)
        )

    async def download(self, url: str) -> bytes:
        async with (
            aiohttp.ClientSession(raise_for_status=True) as session,
            session.get(urljoin(self._services.url, url), ssl=self._services.create_client_tls_context()) as response,
        ):
            return await response.read()

    def write_json(self, name: str, document: object) -> Path:
        path = self.directory / name
        path.write_text(json.dumps(document))
        return path

    def _build_metadata_fields(self) -> Json:
        recommended_names = ("task", "harness", "model", "effort", "image", "library")
        return {name: self.recommendation[name] for name in recommended_names} | {
            "schema": schemas.METADATA_SCHEMA_ID,
            "helper_sha256": self.recommendation["collect"]["helper"]["sha256"],
            "request_id": uuid.uuid4().hex,
            "execution_id": self.placeholders["EXECUTION_ID"],
            "harness_version": None,
            "missing": ["harness_version"],
            "outcome": "completed",
            "exit_confirmed": True,
            "exit_code": 0,
            "failure": None,
            "started_at": "2026-01-01T12:00:00Z",
            "completed_at": "2026-01-01T12:01:00Z",
            "elapsed_ms": 60_000,
        }

    async def _run_process(self, *argv: object, cwd: Path | None = None) -> bytes:
        pipes: Json = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(*map(str, argv), cwd=cwd, env=self.environment, **pipes)
        output, _ = await process.communicate()
        if process.returncode:
            raise HelperCommandError(process.returncode, output)
        return output


def extract_archive(archive: bytes, directory: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(directory, filter="data")
