"""One task with its evidence. The agent controls the files, so every read has a size limit."""

import contextlib
import json
from dataclasses import dataclass

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.dashboard.source import DashboardSource, TaskEvidenceReader

_MAX_JSON_BYTES = 4 << 20


@dataclass(frozen=True)
class TaskDetail:
    source: DashboardSource
    task: DRadarTask
    campaign: Campaign
    evidence: TaskEvidenceReader
    file_sizes: dict[str, int]

    @property
    def name(self) -> str:
        return self.task.name

    async def read_file(self, path: str, max_bytes: int, offset: int = 0) -> tuple[bytes, bool]:
        """Return up to `max_bytes` from `offset`, and whether the file continues after them."""
        content = bytearray()
        async with contextlib.aclosing(self.evidence.stream_file(path, offset)) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > max_bytes:
                    break
        return bytes(content[:max_bytes]), len(content) > max_bytes

    async def read_json_object(self, path: str) -> Json:
        """Return the file's JSON object, or an empty one if the file is missing, too large or not an object."""
        if path not in self.file_sizes:
            return {}
        content, _ = await self.read_file(path, _MAX_JSON_BYTES)
        return parse_json_object(content)


async def load_task_detail(source: DashboardSource, name: str) -> TaskDetail:
    """Fetch the task, its campaign and its file index. Raises PageUnavailableError."""
    task, campaign, evidence = await source.get_task(name)
    return TaskDetail(source, task, campaign, evidence, await evidence.get_file_sizes())


def parse_json_object(content: bytes | str) -> Json:
    """Return the JSON object in `content`, or an empty one if `content` is anything else."""
    try:
        value = json.loads(content)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}
