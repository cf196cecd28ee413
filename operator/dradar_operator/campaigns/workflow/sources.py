"""Opens a campaign's sources, which are Git trees or uploaded directories."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.sources import ContentSource
from dradar_operator.campaigns.workflow.utility_tasks import UtilityTaskRunner
from dradar_operator.controller.errors import InvalidSpecError, RetryableError
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats import tar


class SourceLoader:
    """Reads source archives from the evidence, fetching them first if they are in Git."""

    def __init__(self, evidence: EvidenceStore, utility_tasks: UtilityTaskRunner) -> None:
        self._evidence = evidence
        self._utility_tasks = utility_tasks

    async def open_archive(self, source: ContentSource, *directories: str) -> BinaryIO:
        """Return the gzipped tar archive, which the caller must close. Raise RetryableError until it is uploaded."""
        if source.git:
            path = await self._utility_tasks.fetch_git_source(source.git, directories)
        else:
            path = layout.get_upload_path(source.upload or "")
        if (file := await self._evidence.open(path)) is None:
            hint = "To upload it, repeat the `kubectl dradar` command that created the campaign."
            raise RetryableError(
                Reason.AWAITING_UPLOAD, f"The directory with digest {source.upload} has not been uploaded. {hint}"
            )
        return file

    @contextlib.asynccontextmanager
    async def extract_source(self, source: ContentSource, *directories: str) -> AsyncIterator[Path]:
        """Yield a temporary directory with the source's files. Raise InvalidSpecError for an invalid archive."""
        file = await self.open_archive(source, *directories)
        async with create_temporary_directory() as parent:
            # If the source's root is itself a task, this directory's name becomes the task's name.
            directory = parent / _get_root_name(source)
            try:
                with file, tar.open_archive(file, gzipped=True) as archive:
                    await asyncio.to_thread(tar.extract_archive, archive, directory)
            except (tar.InvalidArchiveError, OSError) as error:
                raise InvalidSpecError(Reason.SOURCE_UNUSABLE, f"The source cannot be unpacked: {error}.") from None
            yield directory


@contextlib.asynccontextmanager
async def create_temporary_directory() -> AsyncIterator[Path]:
    """Yield a temporary directory, and delete it in a worker thread."""
    directory = tempfile.TemporaryDirectory()
    try:
        yield Path(directory.name)
    finally:
        await asyncio.to_thread(directory.cleanup)


def _get_root_name(source: ContentSource) -> str:
    location = f"{source.git.url.removesuffix('.git')}/{source.git.path or ''}" if source.git else ""
    return next((part for part in reversed(location.split("/")) if part.strip(".")), "source")
