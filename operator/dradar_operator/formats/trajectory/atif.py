"""Serializes a trajectory in the Agent Trajectory Interchange Format, which Harbor and Pier read."""

import json
from collections.abc import Iterable, Sequence
from math import isfinite

from dradar_operator.api.meta import Json
from dradar_operator.formats.trajectory.items import StepSource, coerce_string
from dradar_operator.formats.trajectory.steps import StepTokens, TrajectoryStep, read_steps

# The newest version that both Harbor and Pier support.
SCHEMA_VERSION = "ATIF-v1.7"
_MAX_ARGUMENT_DEPTH = 32
_TOKEN_FIELDS = {"prompt_tokens": "input", "completion_tokens": "output", "cached_tokens": "cache_read"}
_PLACEHOLDER_STEP = TrajectoryStep(StepSource.SYSTEM, "No model request is on record.", gap=True)


def build_atif_document(
    lines: Iterable[bytes], *, session_id: str, agent_name: str, agent_version: str, model: str | None
) -> Json:
    """Convert the lines of exchanges.jsonl. Unknown values are omitted."""
    steps = list(read_steps(lines)) or [_PLACEHOLDER_STEP]  # ATIF requires at least one step
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": session_id,
        "agent": _omit_none(name=agent_name, version=agent_version, model_name=model),
        "steps": [_build_step(number, step) for number, step in enumerate(steps, 1)],
        "final_metrics": _build_totals(steps) | {"total_steps": len(steps)},
        "notes": "Built from the model gateway's record. The steps of subagents are among the others, in time order.",
    }


def _build_step(number: int, step: TrajectoryStep) -> Json:
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": _parse_arguments(call.arguments)}
        for call in step.calls
    ]
    results = [
        _omit_none(source_call_id=result.call_id if calls else None, content=result.content) for result in step.results
    ]
    return _omit_none(
        step_id=number,
        timestamp=step.time and step.time.isoformat(),
        source=step.source.value,
        message=step.message,
        reasoning_content=step.reasoning or None,
        tool_calls=calls or None,
        observation={"results": results} if results else None,
        metrics=_build_metrics(step.tokens) or None,
        llm_call_count=1 if step.source == StepSource.AGENT else None,
        extra=_omit_none(failure=step.failure or None, gap=step.gap or None) or None,
    )


def _build_metrics(tokens: StepTokens) -> Json:
    counts = {name: getattr(tokens, field) for name, field in _TOKEN_FIELDS.items()}
    return _omit_none(**counts, extra=_omit_none(cache_write_tokens=tokens.cache_write) or None)


def _build_totals(steps: Sequence[TrajectoryStep]) -> Json:
    """Return only the token totals for which every response is recorded and has a count."""
    if any(step.gap for step in steps):
        return {}
    # A request that failed before any output, such as a throttled one, used no tokens.
    responses = [
        step
        for step in steps
        if step.source == StepSource.AGENT
        and (not step.failure or step.message or step.reasoning or step.calls or step.tokens != StepTokens())
    ]
    counts = {name: [getattr(step.tokens, field) for step in responses] for name, field in _TOKEN_FIELDS.items()}
    return {f"total_{name}": sum(values) for name, values in counts.items() if values and None not in values}


def _parse_arguments(raw_arguments: str) -> Json:
    """Return a JSON object, as ATIF requires. Any other value is wrapped as text under the key `input`."""
    try:
        value = json.loads(raw_arguments or "{}")
    except ValueError, RecursionError:
        value = None
    return value if isinstance(value, dict) and _is_portable(value, _MAX_ARGUMENT_DEPTH) else {"input": raw_arguments}


def _is_portable(value: object, max_depth: int) -> bool:
    """Return whether a strict JSON parser accepts `value`: bounded depth, no lone surrogates, finite numbers."""
    if isinstance(value, dict | list):
        members = [*value, *value.values()] if isinstance(value, dict) else value
        return max_depth > 0 and all(_is_portable(member, max_depth - 1) for member in members)
    if isinstance(value, str):
        return coerce_string(value) == value
    return not isinstance(value, float) or isfinite(value)


def _omit_none(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
