"""The fake DRadar tasks: their statements, answer files and the commands that the fake model runs."""

import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from fakes.canonical import Json, build_tar_gz, compute_sha256, encode_json
from fakes.repository import InMemoryRepository

NOBODY_UID = 65534
ARTIFACTS_DIR = "/logs/artifacts"
PATCH_PATH = f"{ARTIFACTS_DIR}/model.patch"

_SWE_NUMBERS = range(1, 16)
_POMPEII_BASE = "pompeii-base"

# Even-numbered tasks create a new file, which detects a client that commits only tracked files.
SWE_REPOSITORY = InMemoryRepository(
    {f"square_{number:02}.py": "SQUARE = None\n" for number in _SWE_NUMBERS if number % 2}
)
_POMPEII_REPOSITORY = InMemoryRepository({"fragments.txt": "a fits b\nc fits d\n"}, tag=_POMPEII_BASE)


def build_pompeii_package() -> bytes:
    """Return the input package of the Pompeii tasks. Member paths are relative to the project directory."""
    return build_tar_gz(_POMPEII_REPOSITORY.files)


@dataclass(frozen=True)
class LibraryTask:
    library: str
    id: str
    project_dir: str
    answer_path: str
    expected: str
    """The expected content of the answer file: one line."""
    declared: tuple[str, ...] = ()
    """The paths that the helper copies into the bundle."""
    git_base: str | None = None
    uid: int = 0
    home: str = "/root"
    command_override: str | None = None
    """The fake model's command, if it does not just write `expected`."""

    @property
    def statement(self) -> str:
        # Real statements contain non-ASCII text. This detects a client that changes the encoding.
        return f"# 练习 {self.id}\n\nMake `{self.answer_path}` hold this one line:\n\n    {self.expected}\n"

    @property
    def command(self) -> str:
        """The fake model's command. Its paths are relative, so a wrong working directory fails the task."""
        if self.command_override:
            return self.command_override
        path = self.path_from_project
        return f"mkdir -p {path.parent} && echo {shlex.quote(self.expected)} > {path}"

    @property
    def path_from_project(self) -> PurePosixPath:
        return PurePosixPath(self.answer_path).relative_to(self.project_dir)

    @property
    def contract(self) -> Json:
        """This task's entry in the helper's tasks.json."""
        base = self.git_base
        return {
            "task_id": self.id,
            "library": self.library,
            "project_dir": self.project_dir,
            "user": {"uid": self.uid, "gid": self.uid, "home": self.home},
            "collect_command": f"git diff --binary {base} HEAD > {PATCH_PATH}" if base else None,
            "patch": PATCH_PATH if base else None,
            "declared": list(self.declared),
            "implicit": [ARTIFACTS_DIR] if self.library == "tb4" else [],
        }

    @property
    def contract_sha256(self) -> str:
        return compute_sha256(encode_json(self.contract))

    def build_identity(self, image: str) -> Json:
        """Return the recommendation's `task` object, which an upload must repeat unchanged."""
        source = (
            {"source_kind": "fake_dataset", "source_bundle_sha256": compute_sha256(build_pompeii_package())}
            if self.library == "pompeii"
            else {"source_commit": compute_sha256(self.library.encode())[:40]}
        )
        return {
            "benchmark": f"{self.library}-fake-v1",
            "task_id": self.id,
            "task_content_hash": compute_sha256(self.statement.encode()),
            **source,
            "image": image,
        }


def _build_swe_task(number: int) -> LibraryTask:
    name = f"square_{number:02}.py"
    return LibraryTask(
        "deepswe",
        f"swe-{number:02}",
        "/app",
        f"/app/{name}",
        f"SQUARE = {number**2}",
        git_base=SWE_REPOSITORY.commit,
        command_override=f"echo 'SQUARE = 6' > {name}" if number == 3 else None,
    )


def _build_pompeii_task(number: int, fragment: str, adjacent_fragment: str) -> LibraryTask:
    project_dir = "/workspace/pompeii"
    answer_path = f"{project_dir}/answer.json"
    return LibraryTask(
        "pompeii",
        f"pompeii-{number:02}",
        project_dir,
        answer_path,
        f'["{fragment}", "{adjacent_fragment}"]',
        declared=(answer_path,),
        git_base=_POMPEII_BASE,
        command_override=rf"""sed -n 's/^\({fragment}\) fits \(.\)$/["\1", "\2"]/p' fragments.txt > answer.json""",
    )


def _build_science_task(name: str, command_override: str | None = None) -> LibraryTask:
    answer_path = "/root/results/value.txt"
    return LibraryTask(
        "science",
        f"science-{name}",
        "/root",
        answer_path,
        "6.674e-11",
        ("/root/results",),
        command_override=command_override,
    )


LIBRARIES: dict[str, list[LibraryTask]] = {
    "deepswe": [_build_swe_task(number) for number in _SWE_NUMBERS],
    "pompeii": [_build_pompeii_task(1, "a", "b"), _build_pompeii_task(2, "c", "d")],
    "tb4": [
        LibraryTask(
            "tb4",
            "tb-nobody",
            "/srv/report",
            "/srv/report/total.txt",
            "total: 42",
            declared=("/srv/report/total.txt",),
            uid=NOBODY_UID,
            home="/tmp",
        ),
        LibraryTask(
            "tb4",
            "tb-nested",
            "/srv/shop/backend",
            "/srv/shop/backend/config/auth.json",
            '{"token": "sk-only-an-answer", "email": "shop@example.invalid"}',
            declared=("/srv/shop/backend/config",),
        ),
        LibraryTask("tb4", "tb-root", "/", "/results/status.txt", "all green", declared=("/results",)),
    ],
    "science": [
        _build_science_task("solved"),
        _build_science_task("absent", command_override="true"),
        _build_science_task("unreadable", command_override="mkdir -p results && ln -s value.txt results/value.txt"),
    ],
}

TASKS = {task.id: task for tasks in LIBRARIES.values() for task in tasks}
