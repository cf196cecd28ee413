"""Streams a job's output from the operator, raw or as a transcript."""

import asyncio
import codecs
from collections.abc import AsyncIterator, Iterable

from dradar_operator.api.text import escape_controls
from dradar_operator.api.v1alpha1.task import DRadarTask, Stage
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.output import print_notice
from dradar_operator.cli.views.console import create_console
from dradar_operator.cli.views.transcript import TranscriptEntry, TranscriptParser

POLL_INTERVAL_SECONDS = 0.5
TAIL_BLOCK_BYTES = 1 << 20


class _JobLogReader:
    def __init__(self, client: EvidenceClient, task_name: str, job: str, stream: str) -> None:
        self._client = client
        self._query = {"task": task_name, "job": job, "stream": stream}

    async def read_chunk(self, offset: int) -> bytes:
        return await self._client.fetch_route("log", offset=str(offset), **self._query)

    async def find_tail_offset(self, line_count: int) -> int:
        """Return the offset of the last `line_count` lines, reading backwards block by block."""
        size = end = int(await self._client.fetch_route("log-size", **self._query))
        while end and line_count:
            start, block = max(0, end - TAIL_BLOCK_BYTES), b""
            while start + len(block) < end and (chunk := await self.read_chunk(start + len(block))):
                block += chunk
            # A trailing newline does not start another line.
            index = min(end, size - 1) - start
            while (index := block.rfind(b"\n", 0, index)) >= 0:
                if not (line_count := line_count - 1):
                    return start + index + 1
            end = start
        return end


async def print_log(
    session: ClusterSession, name: str, job: str, stream: str, *, follow: bool, tail_lines: int, rendered: bool
) -> None:
    """Print one output stream of a task's job. A negative `tail_lines` prints all lines."""
    task = await session.get_task(name)
    reader = _JobLogReader(EvidenceClient(session, await session.get_owner_campaign(task)), task.name, job, stream)
    offset = await reader.find_tail_offset(tail_lines) if tail_lines >= 0 else 0

    async def iterate_chunks() -> AsyncIterator[bytes]:
        nonlocal task, offset
        while True:
            if chunk := await reader.read_chunk(offset):
                offset += len(chunk)
                yield chunk
            elif follow and _can_produce_output(task):
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
                task = await session.reload_resource(task)
            else:
                return

    await (_print_transcript if rendered else _print_raw)(iterate_chunks())
    if not offset:
        print_notice(f"Job {job} has no {stream}; the task is at stage {task.status.stage}.")


async def _print_raw(chunks: AsyncIterator[bytes]) -> None:
    """Print the output with control characters escaped. `kubectl dradar evidence` downloads the original bytes."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="backslashreplace")
    async for chunk in chunks:
        print(escape_controls(decoder.decode(chunk)), end="", flush=True)
    print(decoder.decode(b"", final=True), end="")


async def _print_transcript(chunks: AsyncIterator[bytes]) -> None:
    console, parser = create_console(), TranscriptParser()
    styled = console.is_terminal and not (console.no_color or console.is_dumb_terminal)

    def print_entries(entries: Iterable[TranscriptEntry]) -> None:
        print("".join(entry.render_text(styled=styled) for entry in entries), end="", flush=True)

    async for chunk in chunks:
        print_entries(parser.parse_chunk(chunk))
    print_entries(parser.flush_line())


def _can_produce_output(task: DRadarTask) -> bool:
    return not task.status.has_ended and task.status.stage.is_before(Stage.STORED)
