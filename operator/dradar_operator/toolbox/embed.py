"""Reads a JSON list of texts on standard input, and prints a JSON list of their embeddings as unit vectors."""

import json
import math
import os
from pathlib import Path
from typing import Any

from dradar_operator.toolbox.entry_point import run_filter
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.model_client import ModelClient

MAX_TEXTS = 10_000
# The lowest limit among providers on the inputs of one request.
MAX_BATCH_TEXTS = 10
_MODEL_FILE = Path("/opt/embedder/onnx/model.onnx")
_TOKENIZER_FILE = "/opt/embedder/tokenizer.json"
_MAX_LOCAL_TOKENS = 256
_DECIMAL_DIGITS = 8


def main(arguments: list[str], input_json: str) -> str:
    """Embed with the image's own model if `arguments` is --local, and otherwise through the gateway."""
    if arguments not in ([], ["--local"]):
        raise ToolboxError("Usage: embed [--local] < TEXTS.json")
    texts = _parse_texts(input_json)
    embeddings = _compute_embeddings(texts) if arguments else _request_embeddings(texts)
    vectors = [_normalize_vector(embedding) for embedding in embeddings]
    if len(dimensions := {len(vector) for vector in vectors}) > 1:
        raise ToolboxError(f"The model returned vectors of different lengths: {sorted(dimensions)}.")
    return json.dumps(vectors, separators=(",", ":"))


def _parse_texts(input_json: str) -> list[str]:
    try:
        texts = json.loads(input_json)
    except ValueError, RecursionError:
        texts = None
    if not (isinstance(texts, list) and all(isinstance(text, str) and text.strip() for text in texts)):
        raise ToolboxError("Standard input must be a JSON list of non-empty strings.")
    if len(texts) > MAX_TEXTS:
        raise ToolboxError(f"Standard input has {len(texts):,} texts, but the limit is {MAX_TEXTS:,}.")
    return [text.encode(errors="replace").decode() for text in texts]


def _request_embeddings(texts: list[str]) -> list[Any]:
    client, embeddings = ModelClient(), []
    for start in range(0, len(texts), MAX_BATCH_TEXTS):
        batch = texts[start : start + MAX_BATCH_TEXTS]
        response = client.post_json("/embeddings", {"input": batch, "encoding_format": "float"})
        try:
            # Some providers omit `index` when it is 0.
            embedding_by_index = {item.get("index", 0): item["embedding"] for item in response["data"]}
            embeddings += [embedding_by_index[index] for index in range(len(batch))]
        except LookupError, TypeError, AttributeError:
            raise ToolboxError(
                f"The response to /embeddings lacks a vector for some of its {len(batch)} texts. "
                "Check that the model is an embedding model."
            ) from None
    return embeddings


def _compute_embeddings(texts: list[str]) -> list[Any]:
    """Mean-pool each text's token states. A batch size of one needs no padding and little memory."""
    if not _MODEL_FILE.is_file():
        raise ToolboxError(f"--local requires {_MODEL_FILE}, which only the image `embedder` contains.")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime sends telemetry by default
    # Only the embedder image has these packages.
    import onnxruntime  # type: ignore[import-not-found]
    import tokenizers  # type: ignore[import-not-found]

    tokenizer = tokenizers.Tokenizer.from_file(_TOKENIZER_FILE).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the default is the node's core count, regardless of the Pod's CPU limit
    model = onnxruntime.InferenceSession(_MODEL_FILE, options, providers=["CPUExecutionProvider"])
    embeddings = []
    for text in texts:
        tokens = tokenizer.encode(text, padding=None, truncation=tokenizers.Truncation(_MAX_LOCAL_TOKENS))
        tensors = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        states = model.run(None, {node.name: [tensors[node.name]] for node in model.get_inputs()})[0]
        embeddings.append(states[0].mean(axis=0).tolist())
    return embeddings


def _normalize_vector(vector: Any) -> list[float]:
    try:
        norm = math.hypot(*vector)
    except TypeError, OverflowError:
        norm = math.nan
    if not 0 < norm < math.inf:
        raise ToolboxError("The model returned a vector that is empty, zero or not a list of finite numbers.")
    return [round(value / norm, _DECIMAL_DIGITS) for value in vector]


if __name__ == "__main__":
    run_filter(main)
