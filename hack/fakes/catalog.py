"""The fake DRadar server's anonymous documents: the skill, options, recommendations and helpers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fakes import environments, schemas
from fakes.api_variants import API_VARIANTS, CA_PREFLIGHT_CALL, CALLS, PROGRESS_CALLS, ApiVariant
from fakes.archives import HELPER_VERSION, SOURCES, HelperArchive, HelperBuild, build_helper_archive
from fakes.canonical import Json, compute_sha256
from fakes.imported import ImportedTask
from fakes.libraries import LIBRARIES, TASKS, LibraryTask, build_pompeii_package
from fakes.progress import PROGRESS_PATH, REGISTRATION_SCHEMA_ID
from fakes.state import FakeRadarError, RadarState, RecommendedSelection, check_request

HARNESS = "codex"
EFFORTS = {"gpt-6.1-sol": ["low", "medium", "high", "xhigh"], "gpt-5.5": ["low", "medium", "high"]}
DEFAULT_MODEL, DEFAULT_EFFORT = "gpt-6.1-sol", "high"

SKILL = b"""\
---
name: dradar
description: A fake of the DRadar skill document, for tests.
---

This is not DRadar. Its tasks are synthetic, and its grades have no effect.
"""


@dataclass(frozen=True)
class RadarCatalog:
    """Builds the documents from one tenant's state."""

    state: RadarState
    origin: str
    ca_pem: str
    task_images: Mapping[str, str]
    config_digests: Mapping[str, str] = field(default_factory=dict)
    """An image's manifest digest to its config digest."""
    extra_models: tuple[str, ...] = ()
    """Models to offer in addition to those of `EFFORTS`, with the default model's efforts."""

    @property
    def efforts_by_model(self) -> dict[str, list[str]]:
        return EFFORTS | dict.fromkeys(self.extra_models, EFFORTS[DEFAULT_MODEL])

    @property
    def api_variant(self) -> ApiVariant:
        return API_VARIANTS[self.state.settings.api_variant]

    def build_skill_manifest(self) -> Json:
        hashed_content = SKILL.upper() if self.state.settings.broken_skill_digest else SKILL
        return {
            "size_bytes": len(SKILL),
            "sha256": compute_sha256(hashed_content),
            "source": {"commit": compute_sha256(SKILL)[:40]},
        }

    def build_options(self) -> Json:
        api_variant = self.api_variant
        models = (
            {"id": model, "efforts": [{"id": effort} for effort in efforts] if api_variant.effort_objects else efforts}
            for model, efforts in self.efforts_by_model.items()
        )
        new_work = {"new_work_enabled": self.state.settings.new_work_enabled}
        per_library, top_level = (new_work, {}) if api_variant.new_work_per_library else ({}, new_work)
        return {
            "notice": "This is a fake DRadar server.",
            "harnesses": api_variant.format_collection(
                [{"id": HARNESS, "models": api_variant.format_collection(models)}]
            ),
            "libraries": api_variant.format_collection(
                self._describe_library(name) | per_library for name in LIBRARIES
            ),
            **top_level,
            "grading_consumer": "running",
            "recommendation_url": self._format_url(api_variant.recommendation_path),
            "results_url": self._format_url(api_variant.results_path),
            "client_contract": self._build_client_contract(),
        }

    def recommend_task(self, query: Mapping[str, str]) -> Json:
        """Return and record a recommendation. Raise FakeRadarError if `query` is invalid or no task is open."""
        library = query.get("library", "deepswe")
        model, effort = query.get("model", DEFAULT_MODEL), query.get("effort", DEFAULT_EFFORT)
        check_request(query.get("harness") == HARNESS, "unknown_harness", f"harness must be {HARNESS}")
        check_request(library in LIBRARIES, "unknown_library", f"{library!r} is not in options")
        check_request(model in self.efforts_by_model, "unknown_model", f"{model!r} is not in options")
        check_request(
            "model" in query or "effort" not in query,
            "effort_without_model",
            "the parameter effort requires the parameter model",
        )
        check_request(effort in self.efforts_by_model[model], "unknown_effort", f"{model} has no effort {effort!r}")

        settings = self.state.settings
        task = self._select_next_task(library)
        image = self.task_images.get(settings.image or "full", settings.image or "")
        environment = self.state.environments[task.id] = self._describe_environment(task, image)
        identity = task.build_identity(environments.SUPERSEDED_IMAGE if environment else image)
        selection = RecommendedSelection(identity, HARNESS, model, effort)
        self.state.recommended.append(selection)
        description = self._describe_task(task)
        return {
            **description,
            **vars(selection),
            "image": identity["image"] if environment else image,
            "collect": description["collect"] | {"helper": self._describe_task_helper(task)},
            **self._describe_extensions(task),
            **({"execution_environment": environment} if environment else {}),
        }

    def get_helper_content(self, library: str, digest: str) -> bytes:
        """Return the archive whose SHA-256 is `digest`. Raise ProtocolViolationError if there is none."""
        if library == "execution":
            archives = [environments.build_tool_archive()]
        else:
            check_request(library in LIBRARIES, "unknown_library", f"{library!r} is not in options", 404)
            archives = [self.build_collection_helper(library), self._build_ca_helper(library)]
        matching_contents = [archive.content for archive in archives if archive.descriptor["sha256"] == digest]
        check_request(matching_contents, "unknown_helper", f"no helper of {library} has SHA-256 {digest}", 404)
        content = matching_contents[0]
        if self.state.settings.broken_helper_digest:
            # Change only the gzip timestamp, so that only a digest check detects the change.
            return content[:4] + b"\x01" + content[5:]
        return content

    def get_mapping(self, digest: str) -> bytes:
        check_request(digest in self.state.mappings, "unknown_mapping", f"no mapping has SHA-256 {digest}", 404)
        return self.state.mappings[digest]

    def build_collection_helper(self, library: str) -> HelperArchive:
        return self._build_archive(library, prepares_ca=not self.api_variant.separate_ca_helper, collects=True)

    def _build_ca_helper(self, library: str) -> HelperArchive:
        return self._build_archive(library, prepares_ca=True, collects=False)

    def _build_archive(self, library: str, *, prepares_ca: bool, collects: bool) -> HelperArchive:
        form = self.api_variant.bundle_form
        build = HelperBuild(library, self.origin, self.ca_pem, form, prepares_ca, collects)
        return build_helper_archive(build, tuple(self.state.settings.list_tasks(library)))

    def _describe_archive(self, archive: HelperArchive) -> Json:
        return archive.descriptor | {"url": self._format_url(archive.descriptor["url"])}

    def _describe_task_helper(self, task: LibraryTask) -> Json:
        return self._describe_archive(self.build_collection_helper(task.library)) | {
            "task_contract_sha256": task.contract_sha256
        }

    def _format_url(self, path: str) -> str:
        return self.origin + path if self.api_variant.absolute_urls else path

    def _describe_library(self, name: str) -> Json:
        available_count, total_count = (
            len(self.state.settings.list_open_tasks(name)),
            len(self.state.settings.list_tasks(name)),
        )
        return {
            "id": name,
            "selectable": available_count > 0,
            "available_task_count": available_count,
            "total_task_count": total_count,
            "fully_ready": available_count == total_count,
            "unavailable_reasons": [] if available_count == total_count else ["task_runtime_unavailable"],
            "helper": self._describe_archive(self.build_collection_helper(name)),
        }

    def _build_client_contract(self) -> Json:
        settings, api_variant = self.state.settings, self.api_variant
        calls = dict(CALLS)
        if settings.extra_placeholder:
            calls["verify_tools"] += f" --label {settings.extra_placeholder}"
        progress: Json = {"schema": "dradar-agent-progress-client/1", "enabled": settings.progress}
        if settings.progress:
            progress |= {
                "url": self._format_url(PROGRESS_PATH),
                "registration_schema": REGISTRATION_SCHEMA_ID,
                "helper_version": HELPER_VERSION,
                "runtime_sha256": compute_sha256(SOURCES["progress.py"]),
                "calls": {name: api_variant.format_template(call) for name, call in PROGRESS_CALLS.items()},
            }
        return {
            "calls": {name: api_variant.format_template(call) for name, call in calls.items()},
            "upload_metadata_schema": schemas.build_metadata_schema(settings),
            "run_record_schema": schemas.build_run_record_schema(api_variant),
            "log_files_schema": schemas.LOG_FILES_SCHEMA,
            "required_matching_metadata_fields": [api_variant.get_field_path(name) for name in schemas.MATCHING_FIELDS],
            "progress": progress,
        }

    def _describe_environment(self, task: LibraryTask, image: str) -> Json | None:
        settings = self.state.settings
        if not settings.execution_environment:
            return None
        config_digest = settings.image_id or self.config_digests.get(image.partition("@")[2])
        execution_image = environments.ExecutionImage(image, config_digest)
        mapping = environments.build_mapping(tuple(settings.tasks.values()), execution_image)
        self.state.mappings[compute_sha256(mapping)] = mapping
        return environments.describe_environment(task, execution_image, mapping)

    def _describe_task(self, task: LibraryTask) -> Json:
        """Return the keys of a recommendation that do not depend on the request, the image or the helpers."""
        if isinstance(task, ImportedTask):
            replaced = ("execution_environment", "ca_preflight")
            return {key: value for key, value in task.recommendation.items() if key not in replaced}
        settings = self.state.settings
        return {
            "qualified": settings.qualified,
            "library": task.library,
            "statement": task.statement,
            "next_cursor": compute_sha256(task.id.encode()),
            "traversal": {
                "schema": "dradar-recommendation-traversal/1",
                "status": "candidate",
                "visited": 1,
                "total": len(settings.tasks),
                "formal_grade_count": self.state.count_grades(task.id),
            },
            "project_dir": task.project_dir,
            "runtime": _describe_runtime(task)
            | ({"preparation": settings.preparation} if settings.preparation else {}),
            "collect": _describe_collection(task),
        }

    def _select_next_task(self, library: str) -> LibraryTask:
        settings = self.state.settings
        tasks = settings.list_open_tasks(library)
        if not tasks or not settings.new_work_enabled:
            raise FakeRadarError(503, "task_runtime_unavailable", f"{library} takes no new work")
        configured_tasks = [TASKS[name] for name in settings.recommend if TASKS[name].library == library]
        if settings.selection == "least_graded" and not configured_tasks:
            return min(tasks, key=lambda task: self.state.count_grades(task.id))
        tasks = configured_tasks or tasks
        index = self.state.rotation[library]
        self.state.rotation[library] += 1
        return tasks[index % len(tasks)]

    def _describe_extensions(self, task: LibraryTask) -> Json:
        extensions: Json = {}
        if task.library == "pompeii":
            extensions["input_prerequisite"] = "Install the authorised input package before the model starts."
        if task.library == "science":
            extensions["declared_workdir"] = task.project_dir
        if self.api_variant.separate_ca_helper:
            extensions["ca_preflight"] = {
                "schema": "dradar-ca-preflight-upgrade/1",
                "purpose": "prepare-ca-only",
                "helper": self._describe_archive(self._build_ca_helper(task.library)),
                "call": CA_PREFLIGHT_CALL,
                "project_dir": task.project_dir,
            }
        return extensions


def _describe_runtime(task: LibraryTask) -> Json:
    runtime: Json = {
        "project_dir": task.project_dir,
        "home": task.home,
        "execution_user": {"uid": task.uid, "gid": task.uid},
    }
    if task.library != "deepswe":
        runtime["skip_git_repo_check"] = task.git_base is None
    if task.library == "pompeii":
        package = build_pompeii_package()
        runtime["task_input"] = {
            "requires_authorized_local_inputs": True,
            "image_contains_task_inputs": False,
            "input_unavailable_action": "do_not_start_model",
            "bundle_identity": {"bytes": len(package), "format": "tar.gz", "sha256": compute_sha256(package)},
        }
    return runtime


def _describe_collection(task: LibraryTask) -> Json:
    contract = task.contract
    if task.git_base:
        return {"command": contract["collect_command"], "patch": contract["patch"]}
    implicit = {"implicit": contract["implicit"]} if contract["implicit"] else {}
    return {"command": None, "kind": "official-artifacts", "declared": contract["declared"], **implicit}
