"""OpenAI's Embeddings API. Each word increments one dimension, so texts that share words have similar vectors."""

import math
import re
import zlib

from fakes.canonical import Json

NAME = "embeddings"
DIMENSIONS = 256


def parse_request(body: Json) -> list[str]:
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    if not (texts and all(text.strip() for text in texts)):
        raise ValueError("input must be a non-empty string or a list of them")
    return list(texts)


def build_response(model: str, texts: list[str]) -> Json:
    data = [{"object": "embedding", "index": index, "embedding": _embed_text(text)} for index, text in enumerate(texts)]
    token_count = sum(len(_split_words(text)) for text in texts)
    return {
        "object": "list",
        "model": model,
        "data": data,
        "usage": {"prompt_tokens": token_count, "total_tokens": token_count},
    }


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower()) or [text]


def _embed_text(text: str) -> list[float]:
    counts = [0] * DIMENSIONS
    for word in _split_words(text):
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    norm = math.hypot(*counts)
    return [count / norm for count in counts]
