"""Restricts a request to the campaign's model and, for an offline task, to features without web access."""

import re
from collections.abc import Iterator

from dradar_operator.protocol.rpc import JsonObject
from dradar_operator.sidecar.gateway.errors import RequestRejectedError
from dradar_operator.sidecar.gateway.json_skeleton import StringSpan
from dradar_operator.sidecar.gateway.request_body import RequestBody
from dradar_operator.sidecar.gateway.settings import GatewaySettings

# Routers such as OpenRouter and LiteLLM use these fields to select another model or server.
_ROUTING_FIELD_PATTERN = re.compile(
    r"models|.*fallback.*|preset|extra_body|user_config|api_base|base_url|deployment_id"
)
_WEB_FIELDS = {"web_search_options", "mcp_servers", "plugins", "search_parameters", "enable_search"}
_WEB_TOOL_PATTERN = re.compile(r"web_?(search|fetch)|^mcp|(x|google|browser)_?search|url_?context|builtin_function")


def check_request(request: JsonObject, body: RequestBody, settings: GatewaySettings) -> None:
    """Raise RequestRejectedError if `request`, the JSON skeleton of `body`, must not be forwarded."""
    fields = _casefold_keys(request)
    # The Responses API also accepts tools inside input items and inside namespaces.
    tools = list(_iterate_descendants([fields, *_get_child_objects(fields, "input")], "tools"))
    models = [request.get("model"), *(tool["model"] for tool in tools if "model" in tool)]
    restriction = f"This task may use only the model {settings.model}"
    if any(model != settings.model for model in models):
        raise RequestRejectedError(400, "model_not_allowed", f"{restriction}.")
    for key, value in fields.items():
        if value and _ROUTING_FIELD_PATTERN.fullmatch(key):
            raise RequestRejectedError(400, "model_not_allowed", f"{restriction}: remove {key}.")
    if settings.is_offline and (feature := next(_find_web_features(fields, tools, body), None)):
        raise RequestRejectedError(400, "web_access_not_allowed", f"This task may not reach the web: remove {feature}.")


def enable_stream_usage(request: JsonObject) -> bool:
    """Set `stream_options.include_usage` on a streaming Chat Completions request. Return whether it changed."""
    options = request.get("stream_options")
    options = options if isinstance(options, dict) else {}
    if not request.get("stream") or options.get("include_usage") is True:
        return False
    request["stream_options"] = options | {"include_usage": True}
    return True


def _casefold_keys(members: JsonObject) -> JsonObject:
    """Fold the keys' case, because providers that are written in Go match keys case-insensitively."""
    casefolded = {key.casefold(): value for key, value in members.items()}
    if len(casefolded) < len(members):
        raise RequestRejectedError(400, "invalid_request_error", "Two keys differ only in letter case.")
    return casefolded


def _get_child_objects(parent: JsonObject, *keys: str) -> list[JsonObject]:
    """Return the objects at `keys`, each of which may hold one object or a list."""
    groups = (value if isinstance(value := parent.get(key), list) else [value] for key in keys)
    return [_casefold_keys(child) for group in groups for child in group if isinstance(child, dict)]


def _iterate_descendants(stack: list[JsonObject], *keys: str) -> Iterator[JsonObject]:
    while stack:
        for child in _get_child_objects(stack.pop(), *keys):
            yield child
            stack.append(child)


def _find_web_features(fields: JsonObject, tools: list[JsonObject], body: RequestBody) -> Iterator[str]:
    yield from (key for key in _WEB_FIELDS if fields.get(key) not in (None, False, []))
    for tool in tools:
        names = (tool.get("type"), *tool)
        yield from (name for name in names if isinstance(name, str) and _WEB_TOOL_PATTERN.search(name.casefold()))
        for container in _get_child_objects(tool, "container", "environment"):
            if any(policy.get("type") != "disabled" for policy in _get_child_objects(container, "network_policy")):
                yield "network_policy"
    # The provider would download a URL in any of these keys.
    messages = _get_child_objects(fields, "input", "messages")
    for part in _iterate_descendants(messages, "content", "output", "source", "image_url", "file"):
        for key in ("url", "file_url", "image_url", "file_data"):
            value = part.get(key)
            text = body.read_prefix(value, 64).decode("latin-1") if isinstance(value, StringSpan) else value
            if isinstance(text, str) and not text.startswith("data:") and (key != "file_data" or ":" in text):
                yield f"the link in {key}"
