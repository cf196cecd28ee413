"""Stores DRadar's responses as evidence: the exact body in NAME.body, and the other fields in NAME.json."""

from collections.abc import Awaitable, Callable

from dradar_operator.campaigns.run.service.client import RadarResponse
from dradar_operator.evidence.store import EvidenceStore


async def save_response(evidence: EvidenceStore, name: str, response: RadarResponse) -> None:
    if response.content:
        await evidence.write(f"{name}.body", response.content)
    await evidence.write_json(f"{name}.json", response.model_dump(mode="json", by_alias=True, exclude={"content"}))


async def load_response(evidence: EvidenceStore, name: str) -> RadarResponse | None:
    """Return the response that was saved as `name`, or None if there is none."""
    if (envelope := await evidence.read(f"{name}.json")) is None:
        return None
    content = await evidence.read(f"{name}.body") or b""
    return RadarResponse.model_validate_json(envelope).model_copy(update={"content": content})


class ResponseBuffer:
    """Holds each response until it is saved, so that retries after a StoreError do not repeat the request.

    A crash loses the buffered responses, which costs one more request for each.
    """

    def __init__(self) -> None:
        self._unsaved: dict[str, RadarResponse] = {}

    async def fetch_and_save(
        self, key: str, fetch: Callable[[], Awaitable[RadarResponse]], save: Callable[[RadarResponse], Awaitable[None]]
    ) -> RadarResponse:
        """Save and return the response buffered under `key`, or else a new one from `fetch`."""
        self._unsaved[key] = response = self._unsaved.get(key) or await fetch()
        await save(response)
        self._unsaved.pop(key, None)
        return response
