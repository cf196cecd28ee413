"""A task defined by a recommendation that a test supplies, such as one of upstream's."""

import json
from dataclasses import dataclass

from fakes.canonical import Json
from fakes.libraries import LibraryTask


@dataclass(frozen=True, kw_only=True)
class ImportedTask(LibraryTask):
    """The server has no verifier for this task, so its upload stays queued until a test posts a grade."""

    recommendation_json: str

    @classmethod
    def from_recommendation(cls, recommendation: Json) -> ImportedTask:
        return cls(
            library=recommendation["library"],
            id=recommendation["task"]["task_id"],
            project_dir=recommendation["project_dir"],
            answer_path="",
            expected="",
            command_override="true",
            recommendation_json=json.dumps(recommendation),
        )

    @property
    def recommendation(self) -> Json:
        return dict(json.loads(self.recommendation_json))

    @property
    def statement(self) -> str:
        return str(self.recommendation["statement"])

    @property
    def contract(self) -> Json:
        runtime, collect = self.recommendation["runtime"], self.recommendation["collect"]
        paths = {key: [path.rstrip("/") or "/" for path in collect.get(key, [])] for key in ("declared", "implicit")}
        return super().contract | {
            "user": {**runtime["execution_user"], "home": runtime["home"]},
            "collect_command": collect.get("command"),
            "patch": collect.get("patch"),
            **paths,
        }

    def build_identity(self, image: str) -> Json:
        return dict(self.recommendation["task"])
