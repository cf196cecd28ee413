"""Converts a provider's `usage` object to the token counts that a task's status reports."""

from dradar_operator.sidecar.gateway.json_paths import get_path
from dradar_operator.sidecar.gateway.routes import ProviderApi

TOKEN_COUNT_KEYS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")

_MAX_TOKEN_COUNT = (1 << 40) - 1
_CACHE_READ_PATHS = (
    "input_tokens_details.cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "cache_read_input_tokens",
    "prompt_cache_hit_tokens",
    "cached_tokens",
)
_CACHE_WRITE_PATHS = (
    "input_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_creation_tokens",
    "prompt_tokens_details.cache_creation_input_tokens",
    "cache_creation_input_tokens",
)


def parse_token_counts(api: ProviderApi, usage: object) -> dict[str, int] | None:
    """Return the counts, or None if the input or output count is missing. A missing cache count is omitted."""
    cache_reads, cache_writes = _get_count(usage, *_CACHE_READ_PATHS), _get_count(usage, *_CACHE_WRITE_PATHS)
    input_count = _get_count(usage, "prompt_tokens", "input_tokens")
    output_count = 0 if api == "embeddings" else _get_count(usage, "completion_tokens", "output_tokens")
    if input_count is None or output_count is None:
        return None
    if api == "messages":
        input_count = (_get_count(usage, "input_tokens") or 0) + (cache_reads or 0) + (cache_writes or 0)
    elif reasoning_count := _get_count(usage, "completion_tokens_details.reasoning_tokens"):
        # Some providers exclude reasoning from the completion count, which their total reveals.
        is_excluded = _get_count(usage, "total_tokens") == input_count + output_count + reasoning_count
        output_count += reasoning_count if is_excluded else 0
    counts = zip(TOKEN_COUNT_KEYS, (input_count, cache_reads, cache_writes, output_count), strict=True)
    return {key: count for key, count in counts if count is not None}


def _get_count(usage: object, *paths: str) -> int | None:
    """Return the largest valid count at `paths`, because a provider may fill one alias and leave another at 0."""
    values = (get_path(usage, path) for path in paths)
    return max((value for value in values if type(value) is int and 0 <= value <= _MAX_TOKEN_COUNT), default=None)
